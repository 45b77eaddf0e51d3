//! Stops, as they are stored. Formats 1 and 2 have only a sentence, and format 3 a code beside it.

use super::convert::{WireConvert, stored, twin};

stored! {
    #[derive(Clone, Copy)]
    #[serde(rename_all = "snake_case")]
    enum Remedy {
        MoreTokens,
        MoreDollars,
        Prices,
        LiveMisses,
    }
}

/// How the sentences of formats 1 and 2 end.
const ENDINGS: [(&str, Remedy); 4] = [
    ("resume with a higher --max-tokens", Remedy::MoreTokens),
    ("resume with a higher --max-cost", Remedy::MoreDollars),
    ("resume with --prices FILE", Remedy::Prices),
    ("add --on-miss live", Remedy::LiveMisses),
];

#[derive(PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(untagged)]
pub enum RunStop {
    Coded {
        reason: String,
        remedy: Option<Remedy>,
    },
    Sentence(String),
}

impl WireConvert<twin::RunStop> for RunStop {
    fn from_model(stop: &twin::RunStop) -> Self {
        Self::Coded {
            reason: stop.reason.clone(),
            remedy: stop.remedy.as_ref().map(Remedy::from_model),
        }
    }

    fn into_model(self) -> twin::RunStop {
        let (reason, remedy) = match self {
            Self::Coded { reason, remedy } => (reason, remedy),
            Self::Sentence(reason) => {
                let found = ENDINGS.iter().find(|(ending, _)| reason.ends_with(ending));
                (reason, found.map(|(_, remedy)| *remedy))
            }
        };
        twin::RunStop {
            reason,
            remedy: remedy.into_model(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn remedy_in(json: &str) -> Option<twin::Remedy> {
        serde_json::from_str::<RunStop>(json)
            .unwrap()
            .into_model()
            .remedy
    }

    #[test]
    fn the_sentence_of_an_older_format_gives_its_code() {
        for (sentence, expected) in [
            (
                "the budget of 9 tokens is spent; resume with a higher --max-tokens",
                Some(twin::Remedy::MoreTokens),
            ),
            (
                "the budget of $1 is spent; resume with a higher --max-cost",
                Some(twin::Remedy::MoreDollars),
            ),
            (
                "Write it under [prices.x], and resume with --prices FILE",
                Some(twin::Remedy::Prices),
            ),
            (
                "To pay for what is missing, add --on-miss live",
                Some(twin::Remedy::LiveMisses),
            ),
            ("HTTP 402: resume with a higher plan", None),
        ] {
            assert_eq!(remedy_in(&format!("{sentence:?}")), expected, "{sentence}");
        }
    }

    #[test]
    fn a_stored_code_stands_whatever_the_sentence_says() {
        let quoting = r#"{"reason": "the server said: add --on-miss live", "remedy": null}"#;
        assert_eq!(remedy_in(quoting), None);
        assert_eq!(
            remedy_in(r#"{"reason": "", "remedy": "prices"}"#),
            Some(twin::Remedy::Prices)
        );
    }
}
