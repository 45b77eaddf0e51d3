//! Talking to models: the four APIs, where requests go, and how they are metered, recorded and priced.

pub mod endpoint;
pub mod meter;
pub mod price;
pub mod protocol;
pub mod tape;
pub mod throttle;
