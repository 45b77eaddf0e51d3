//! A request and its charges, as they are stored.

use serde_json::Value;

use super::convert::{is_default, stored};

use crate::model::{Micros, Money};

stored! {
    #[derive(Eq, PartialOrd, Ord)]
    #[serde(rename_all = "lowercase")]
    enum Provider {
        Openai,
        Anthropic,
        Google,
    }
}

stored! {
    #[serde(rename_all = "snake_case")]
    enum Api {
        Messages,
        Chat,
        Responses,
        Gemini,
    }
}

stored! {
    struct Buckets {
        input: u64,
        cache_read: u64,
        cache_write: u64,
        output: u64,
        reasoning: u64,
        cache_write_1h: u64,
        cache_write_12h: u64,
    }
}

stored! {
    struct Rates {
        input: Money,
        output: Money,
        cache_read: Option<Money>,
        cache_write: Option<Money>,
        cache_write_1h: Option<Money>,
        cache_write_12h: Option<Money>,
    }
}

stored! {
    struct Charge {
        model: String,
        buckets: Buckets,
        rates: Option<Rates>,
        cost: Option<Money>,
        cost_uncached: Option<Money>,
        #[serde(default, skip_serializing_if = "is_default")]
        terms: Terms,
        #[serde(default, skip_serializing_if = "is_default")]
        unpriced: Vec<String>,
    }
}

stored! {
    #[derive(Default)]
    struct Terms {
        extras: Vec<Extra>,
        tiers: Vec<Tier>,
        waived: bool,
        names_its_model: bool,
    }
}

stored! {
    struct Extra {
        field: String,
        count: u64,
        unit: Option<Unit>,
    }
}

stored! {
    #[serde(rename_all = "snake_case")]
    enum Unit {
        AudioInput,
        CachedAudioInput,
        ImageInput,
        VideoInput,
        AudioOutput,
        ImageOutput,
        WebSearch,
        FileSearch,
    }
}

stored! {
    struct Tier {
        field: String,
        value: String,
    }
}

stored! {
    #[serde(rename_all = "snake_case")]
    enum Stop {
        Refused,
        CutOff,
    }
}

stored! {
    #[serde(rename_all = "snake_case")]
    enum Metering {
        Complete,
        Partial,
        Missing,
        Unbilled,
    }
}

stored! {
    struct Labels {
        call: Option<String>,
        node: Option<String>,
        item: Option<String>,
    }
}

stored! {
    struct RequestStart {
        id: u64,
        trial: TrialId,
        attempt: u64,
        node: String,
        item: Option<String>,
        #[serde(default, skip_serializing_if = "is_default")]
        labels: Option<Labels>,
        api: Option<Api>,
        model: Option<String>,
        #[serde(default, skip_serializing_if = "is_default")]
        rehearses: Option<String>,
        #[serde(default, skip_serializing_if = "is_default")]
        vendor: Option<String>,
        start: Micros,
        #[serde(default, skip_serializing_if = "is_default")]
        held: Micros,
        #[serde(default, skip_serializing_if = "is_default")]
        max_output: Option<u64>,
        #[serde(default, skip_serializing_if = "is_default")]
        replayed: Option<Replayed>,
        #[serde(default, skip_serializing_if = "is_default")]
        shared_prefix: Option<SharedPrefix>,
    }
}

stored! {
    struct SharedPrefix {
        share: f64,
        #[serde(default, skip_serializing_if = "is_default")]
        is_longer_elsewhere: bool,
    }
}

stored! {
    struct Replayed {
        source: usize,
        recording: crate::model::Hash,
        latency: Option<Micros>,
    }
}

stored! {
    struct RequestEnd {
        id: u64,
        status: Option<u16>,
        first_byte: Option<Micros>,
        duration: Micros,
        metering: Metering,
        raw_usage: Option<Value>,
        charges: Vec<Charge>,
        #[serde(default, skip_serializing_if = "is_default")]
        mismatch: Option<String>,
        #[serde(default, skip_serializing_if = "is_default")]
        error: Option<String>,
        #[serde(default, skip_serializing_if = "is_default")]
        own_fault: bool,
        #[serde(default, skip_serializing_if = "is_default")]
        stop: Option<Stop>,
        #[serde(default, skip_serializing_if = "is_default")]
        allowances: Vec<Allowance>,
        #[serde(default, skip_serializing_if = "is_default")]
        busy: Option<Micros>,
        #[serde(default, skip_serializing_if = "is_default")]
        taped: Option<crate::model::Hash>,
    }
}

stored! {
    #[serde(rename_all = "snake_case")]
    enum Measure {
        Rpm,
        Tpm,
        InputTpm,
        OutputTpm,
    }
}

stored! {
    struct Allowance {
        measure: Measure,
        per_minute: u64,
        remaining: Option<u64>,
    }
}

stored! {
    struct TrialId {
        repeat: u32,
        cap: u32,
        arm: usize,
        #[serde(default, skip_serializing_if = "is_default")]
        round: u32,
    }
}
