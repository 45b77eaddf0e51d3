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
    fn of(end: &RequestEnd) -> Self {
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
            ledger.book(None, end);
        }
        for request in paid().filter(|request| request.is_unmetered()) {
            ledger.reserve(request.end.as_ref().map(Spend::of).unwrap_or_default(), 0);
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
    pub(super) fn book(&mut self, before: Option<&RequestEnd>, now: &RequestEnd) {
        let before = before.map(Spend::of).unwrap_or_default();
        let now = Spend::of(now);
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
                self.reserve(Spend::of(end), request_bytes);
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
