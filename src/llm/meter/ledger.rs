//! What the run has spent, and whether it may go on.
//!
//! A request whose usage is lost was billed all the same. For the budget alone, it counts as much
//! as the largest request so far, or as its own size suggests if that is more.

use crate::model::{Budget, Charge, Metering, Money, Remedy, Request, RequestEnd, RunStop};

/// A cautious estimate: common tokenizers average at least this many bytes a token on text.
const BYTES_PER_TOKEN: usize = 3;
/// After so many requests in a row without their usage, no estimate can be trusted.
const MOST_LOST: u32 = 3;

#[derive(Clone, Copy, Default)]
struct Spend {
    tokens: u64,
    /// Of the requests that have a price.
    cost: Money,
    /// The same without the offline model's, which are estimates.
    paid: Money,
}

impl Spend {
    fn from_end(end: &RequestEnd) -> Self {
        let real = end
            .charges
            .iter()
            .filter(|charge| charge.model != "offline");
        Self {
            tokens: end.buckets().total(),
            paid: real.filter_map(|charge| charge.cost).sum(),
            cost: end.charges.iter().filter_map(|charge| charge.cost).sum(),
        }
    }
}

/// The running totals, held against the budget.
#[derive(Default)]
pub struct Ledger {
    budget: Budget,
    spent: Spend,
    /// What is set aside for the requests whose usage was lost.
    reserved: Spend,
    largest: Spend,
    lost_in_a_row: u32,
    stop: Option<RunStop>,
}

impl Ledger {
    /// `earlier` are the requests of the run's other sessions.
    pub fn new(budget: Budget, earlier: &[Request]) -> Self {
        let mut ledger = Self {
            budget,
            ..Self::default()
        };
        let paid = || earlier.iter().filter(|request| !request.is_replayed());
        for end in paid().flat_map(|request| &request.end) {
            ledger.update(None, end);
        }
        for request in paid().filter(|request| request.is_unmetered()) {
            ledger.reserve(
                request
                    .end
                    .as_ref()
                    .map(Spend::from_end)
                    .unwrap_or_default(),
                0,
            );
        }
        ledger
    }

    pub fn budget(&self) -> Budget {
        self.budget
    }

    pub fn tokens_spent(&self) -> u64 {
        self.spent.tokens
    }

    pub fn halt(&self) -> Option<RunStop> {
        let Budget { tokens, cost, .. } = self.budget;
        let counting = if self.reserved.tokens > 0 {
            ", counting an estimate for requests whose usage was lost"
        } else {
            ""
        };
        let spent = |budget: String, remedy: Remedy| {
            remedy.after(format!("the budget of {budget} is spent{counting};"))
        };
        let of_tokens = tokens
            .filter(|limit| self.spent.tokens + self.reserved.tokens >= *limit)
            .map(|limit| spent(format!("{limit} tokens"), Remedy::MoreTokens));
        let of_dollars = cost
            .filter(|limit| self.spent.cost + self.reserved.cost >= *limit)
            .map(|limit| spent(format!("${}", limit.usd()), Remedy::MoreDollars));
        let by_default = (self.budget.default_cost())
            .filter(|limit| self.spent.paid >= *limit)
            .map(|limit| {
                Remedy::MoreDollars.after(format!(
                    "the default budget of ${} is spent, which `--max-cost none` lifts;",
                    limit.usd()
                ))
            });
        self.stop
            .clone()
            .or(of_tokens)
            .or(of_dollars)
            .or(by_default)
    }

    /// The first reason stands.
    pub(super) fn stop(&mut self, reason: impl Into<RunStop>) {
        self.stop.get_or_insert(reason.into());
    }

    /// Replaces what was booked for a request so far.
    pub(super) fn update(&mut self, before: Option<&RequestEnd>, now: &RequestEnd) {
        let before = before.map(Spend::from_end).unwrap_or_default();
        let now = Spend::from_end(now);
        self.spent.tokens = self.spent.tokens + now.tokens - before.tokens;
        self.spent.cost = self.spent.cost + now.cost - before.cost;
        self.spent.paid = self.spent.paid + now.paid - before.paid;
        self.largest.tokens = self.largest.tokens.max(now.tokens);
        self.largest.cost = self.largest.cost.max(now.cost);
    }

    fn reserve(&mut self, known: Spend, request_bytes: usize) {
        let tokens = self
            .largest
            .tokens
            .max((request_bytes / BYTES_PER_TOKEN) as u64);
        let times_largest = tokens as f64 / self.largest.tokens.max(1) as f64;
        self.reserved.tokens += tokens - known.tokens;
        self.reserved.cost += self.largest.cost.scaled(times_largest) - known.cost;
    }

    /// Takes a request's last record, and stops the run if the budget can no longer be kept.
    /// `unknown_path` is that of an endpoint which the meter does not know.
    pub(super) fn close(
        &mut self,
        end: &RequestEnd,
        request_bytes: usize,
        unknown_path: Option<&str>,
    ) {
        if self.budget.tokens.is_none() && self.budget.cost.is_none() {
            return;
        }
        if self.budget.cost.is_some()
            && let Some(lack) = end.charges.iter().find_map(lack_of_price)
        {
            self.stop(
                Remedy::Prices.after(format!("--max-cost cannot be kept, since {lack}, and")),
            );
        }
        let why = match (end.metering, unknown_path) {
            (Metering::Unbilled, _) => return,
            (Metering::Complete, _) => return self.lost_in_a_row = 0,
            (Metering::Partial, Some(_)) if self.budget.cost.is_none() => return,
            (_, Some(path)) => format!("the meter cannot read what {path} costs"),
            (Metering::Missing, None) if end.error.is_none() => {
                "the server reports no usage. Turn its usage reports on".into()
            }
            (Metering::Missing | Metering::Partial, None) => {
                self.reserve(Spend::from_end(end), request_bytes);
                self.lost_in_a_row += 1;
                if self.lost_in_a_row < MOST_LOST {
                    return;
                }
                format!("the usage of {MOST_LOST} requests in a row was lost")
            }
        };
        self.stop(format!("the budget cannot be kept, since {why}"));
    }
}

fn lack_of_price(charge: &Charge) -> Option<String> {
    let model = &charge.model;
    let what = match charge.unpriced.first() {
        _ if charge.cost.is_none() => model.clone(),
        Some(field) => format!("`{field}` of {model}"),
        None => return None,
    };
    Some(format!(
        "{what} has no price. Write it under [prices.{model:?}]"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::tests::staging::{billed, charge, replayed, request};

    fn tokens(limit: u64) -> Budget {
        Budget {
            tokens: Some(limit),
            ..Budget::default()
        }
    }

    /// A token costs $0.001.
    fn dollars(limit: f64) -> Budget {
        Budget {
            cost: Some(Money::from_usd(limit)),
            ..Budget::default()
        }
    }

    fn end(request: Request) -> RequestEnd {
        request.end.unwrap()
    }

    /// A reply that broke off after so many tokens.
    fn cut_short(tokens: u64) -> Request {
        request(Metering::Partial, vec![charge(tokens)])
    }

    /// Why a run stops after these requests, each of so many bytes.
    fn reason(
        budget: Budget,
        ends: &[RequestEnd],
        bytes: usize,
        path: Option<&str>,
    ) -> Option<String> {
        let mut ledger = Ledger::new(budget, &[]);
        for end in ends {
            ledger.update(None, end);
            ledger.close(end, bytes, path);
        }
        ledger.halt().map(|stop| stop.reason)
    }

    #[test]
    fn a_budget_is_spent_at_its_limit_and_a_replay_spends_none_of_it() {
        let earlier = [billed(60), billed(40), replayed(billed(500))];
        let remedy = |budget| {
            Ledger::new(budget, &earlier)
                .halt()
                .and_then(|stop| stop.remedy)
        };
        assert_eq!([tokens(101), dollars(0.101)].map(remedy), [None, None]);
        assert_eq!(
            [tokens(100), dollars(0.1)].map(remedy),
            [Some(Remedy::MoreTokens), Some(Remedy::MoreDollars)]
        );
        assert_eq!(Ledger::new(tokens(5), &[]).budget(), tokens(5));
    }

    #[test]
    fn a_later_record_of_a_request_replaces_the_earlier() {
        let mut ledger = Ledger::new(
            Budget {
                has_default: Some(true),
                ..Budget::default()
            },
            &[],
        );
        let [first, last, more] = [6000, 9000, 1000].map(|tokens| end(billed(tokens)));
        ledger.update(None, &first);
        ledger.update(Some(&first), &last);
        assert_eq!(
            (ledger.tokens_spent(), ledger.spent.cost),
            (9000, Money::from_usd(9.0))
        );
        assert_eq!(ledger.halt(), None);
        ledger.update(None, &more);
        assert!(
            ledger
                .halt()
                .unwrap()
                .reason
                .contains("default budget of $10")
        );
    }

    #[test]
    fn the_offline_model_spends_none_of_the_default_budget() {
        let offline = Charge {
            model: "offline".into(),
            ..charge(20_000)
        };
        let budget = Budget {
            has_default: Some(true),
            ..Budget::default()
        };
        assert_eq!(
            Ledger::new(budget, &[request(Metering::Complete, vec![offline])]).halt(),
            None
        );
    }

    #[test]
    fn lost_usage_counts_as_the_largest_request_or_by_its_size() {
        let ends = [end(billed(100)), end(cut_short(10))];
        // 100, and as much again; or 100, and a third of 900 bytes.
        for (bytes, total) in [(30, 200), (900, 400)] {
            let stop = |budget| reason(budget, &ends, bytes, None);
            let usd = total as f64 / 1000.0;
            assert_eq!(
                [tokens(total + 1), dollars(usd + 0.001)].map(stop),
                [None, None]
            );
            assert!(
                stop(tokens(total))
                    .unwrap()
                    .contains("counting an estimate")
            );
            assert!(stop(dollars(usd)).is_some());
        }
        assert!(
            !reason(tokens(100), &ends[..1], 0, None)
                .unwrap()
                .contains("estimate")
        );
        assert!(
            Ledger::new(tokens(200), &[billed(100), cut_short(10)])
                .halt()
                .is_some()
        );
    }

    #[test]
    fn a_budget_that_cannot_be_counted_stops_the_run() {
        let stop = |ends: &[RequestEnd]| reason(tokens(9000), ends, 0, None);
        let [lost, whole] = [cut_short(1), billed(1)].map(end);
        assert_eq!(
            stop(&[&lost, &lost, &whole, &lost, &lost].map(Clone::clone)),
            None
        );
        assert!(
            stop(&vec![lost.clone(); 3])
                .unwrap()
                .contains("3 requests in a row")
        );
        assert_eq!(
            reason(Budget::default(), &vec![lost.clone(); 3], 0, None),
            None
        );

        let mut silent = end(request(Metering::Missing, Vec::new()));
        assert!(
            stop(&[silent.clone()])
                .unwrap()
                .contains("reports no usage")
        );
        silent.error = Some("it broke off".into());
        assert_eq!(stop(&[silent]), None);

        let unknown = |budget| reason(budget, std::slice::from_ref(&lost), 0, Some("/audio"));
        assert_eq!(unknown(tokens(9000)), None);
        assert!(unknown(dollars(9.0)).unwrap().contains("what /audio costs"));
    }

    #[test]
    fn a_missing_price_or_rate_stops_only_a_budget_of_dollars() {
        let no_price = Charge {
            cost: None,
            ..charge(1)
        };
        let no_rate = Charge {
            unpriced: vec!["searches".into()],
            ..charge(1)
        };
        for (charge, words) in [
            (no_price, "since m has no price"),
            (no_rate, "`searches` of m"),
        ] {
            let ends = [end(request(Metering::Complete, vec![charge]))];
            assert!(
                reason(dollars(9.0), &ends, 0, None)
                    .unwrap()
                    .contains(words)
            );
            assert_eq!(reason(tokens(9000), &ends, 0, None), None);
        }
    }
}
