//! Rows and their scores, as they are stored.

use super::convert::{WireConvert, is_default, stored};
use super::tasks::{Evidence, TaskSettings};
use crate::model::{Fields, Hash, ItemId};

stored! {
    struct Row {
        id: ItemId,
        columns: Fields,
    }
}

stored! {
    struct RowSettings {
        hidden: Vec<String>,
        scoring: Option<Scoring>,
        field: String,
        #[serde(default)]
        task: Option<TaskSettings>,
        #[serde(default, skip_serializing_if = "is_default")]
        grouping: Grouping,
        #[serde(default, skip_serializing_if = "is_default")]
        classes: Option<Vec<String>>,
        #[serde(default, skip_serializing_if = "is_default")]
        logged: Option<LoggedStep>,
    }
}

stored! {
    #[serde(rename_all = "snake_case")]
    enum Grouping {
        Automatic,
        Column(name: String),
        Off,
    }
}

impl Default for Grouping {
    fn default() -> Self {
        WireConvert::from_model(&crate::model::Grouping::default())
    }
}

stored! {
    #[serde(rename_all = "snake_case")]
    enum Scoring {
        Expect {
            column: String,
            matching: Matching,
            #[serde(default, skip_serializing_if = "is_default")]
            first_option: Option<u32>,
        },
        Check { run: Vec<String>, here: Option<String> },
        Model(judge: ModelJudge),
        Agreement(column: String),
    }
}

stored! {
    #[serde(rename_all = "snake_case")]
    enum Matching {
        Exact,
        Number,
        Contains,
        Choice,
        Json,
    }
}

stored! {
    struct StoredRows {
        object: Hash,
        fingerprint: Hash,
    }
}

stored! {
    struct Score {
        value: Option<f64>,
        remark: String,
        #[serde(default, skip_serializing_if = "is_default")]
        evidence: Option<Box<Evidence>>,
        #[serde(default, skip_serializing_if = "is_default")]
        fields: Vec<(String, f64)>,
        #[serde(default, skip_serializing_if = "is_default")]
        flaw: Option<Flaw>,
        #[serde(default, skip_serializing_if = "is_default")]
        judge: Option<Box<JudgeNotes>>,
    }
}

stored! {
    #[serde(rename_all = "snake_case")]
    enum Flaw {
        NoAnswerFound,
        CheckFailed,
        UnreadableVerdict,
    }
}

stored! {
    struct LoggedStep {
        name: String,
        has_estimated_tokens: bool,
    }
}

stored! {
    struct ModelJudge {
        prompt: Option<String>,
        is_pairwise: bool,
        extract: String,
        scores: std::collections::BTreeMap<String, f64>,
        is_trusted: bool,
    }
}

stored! {
    struct JudgeNotes {
        replies: Vec<(Hash, String)>,
        #[serde(default, skip_serializing_if = "is_default")]
        order_mattered: bool,
        length: u64,
    }
}
