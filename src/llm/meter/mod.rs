//! The loopback proxy that every request passes. It knows which node run a request belongs to,
//! holds the real keys, and keeps the budget.
//!
//! A request comes in at `proxy`, may be held back by the `pacer`, leaves by a `transport`, and
//! comes back through `exchange`.
//! Its `entry` is what the journal, the `ledger` and the provider's `health` learn of it.

mod account;
mod allowances;
mod busy;
mod decode;
mod entry;
mod exchange;
mod health;
mod http;
mod keys;
mod ledger;
mod observer;
mod pacer;
mod prefixes;
mod proxy;
mod server;
mod state;
mod taping;
pub mod transport;

pub use account::{Access, Caller, ProviderStats, Upstream, Upstreams};
pub use keys::Keys;
pub use ledger::Ledger;
pub use observer::Observer;
pub use server::{Error, Meter, Ticket, serve};
pub use state::{Setup, Tapes};
