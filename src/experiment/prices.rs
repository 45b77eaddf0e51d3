//! The user's own prices, from an experiment or from a file of their own.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::error::{Error, invalid};
use super::file::PriceFile;
use super::values::Dollars;
use crate::config::Source;
use crate::model::{CustomPrice, Money, Rates};

/// Any other key is let through, so that a whole experiment can serve as the file.
#[derive(Deserialize)]
struct PricesFile {
    prices: BTreeMap<String, PriceFile>,
}

pub fn read_prices(path: &Path) -> Result<BTreeMap<String, CustomPrice>, Error> {
    let unreadable =
        |why| Error::Invalid(format!("cannot read the prices {}: {why}", path.display()));
    let file: PricesFile = Source::read(path).map_err(unreadable)?.parse()?;
    resolve(file.prices)
}

pub fn resolve(
    listed: BTreeMap<String, PriceFile>,
) -> Result<BTreeMap<String, CustomPrice>, Error> {
    let with_name = |(model, file): (String, PriceFile)| match price(file) {
        Ok(price) => Ok((model, price)),
        Err(why) => invalid(format!("[prices.{model:?}]: {why}")),
    };
    listed.into_iter().map(with_name).collect()
}

fn price(file: PriceFile) -> Result<CustomPrice, &'static str> {
    let lacks_rates = |file: &PriceFile| file.input.is_none() || file.output.is_none();
    if lacks_rates(&file) && file.per_hour.is_none()
        || file.above.as_deref().is_some_and(lacks_rates)
    {
        return Err("give both `input` and `output`, or `per_hour` for a server of your own");
    }
    let standard = rates(&file);
    let shape = "write one higher tier as `above = { tokens = N, input = ..., output = ... }`";
    let above = match file.above.as_deref() {
        _ if file.tokens.is_some() => return Err(shape),
        None => None,
        Some(tier) if tier.above.is_some() || tier.fees.is_some() || tier.factors.is_some() => {
            return Err(shape);
        }
        Some(tier) => Some((
            tier.tokens.as_ref().ok_or(shape)?.0,
            higher(rates(tier), standard),
        )),
    };
    let factors = file.factors.unwrap_or_default();
    if !factors
        .values()
        .all(|factor| (0.0..=1000.0).contains(factor))
    {
        return Err("a factor is a number from 0 to 1,000");
    }
    let fees = file.fees.into_iter().flatten();
    Ok(CustomPrice {
        rates: standard,
        above,
        fees: fees.map(|(field, Dollars(fee))| (field, fee)).collect(),
        factors,
        assumed: file.assumed == Some(true),
        per_hour: file.per_hour.map(|Dollars(rate)| rate),
    })
}

fn rates(file: &PriceFile) -> Rates {
    let per_token = |Dollars(per_million): &Dollars| per_million.scaled(1e-6);
    // On a server that is paid by the hour, a token costs nothing more.
    let rate = |given: &Option<Dollars>| {
        given
            .as_ref()
            .map(per_token)
            .or(file.per_hour.as_ref().map(|_| Money(0)))
    };
    Rates {
        input: rate(&file.input).unwrap_or_default(),
        output: rate(&file.output).unwrap_or_default(),
        cache_read: rate(&file.cache_read),
        cache_write: rate(&file.cache_write),
        cache_write_1h: rate(&file.cache_write_1h),
        cache_write_12h: rate(&file.cache_write_12h),
    }
}

/// Providers set a cache's rates as multiples of the input's, so one that is left out rises with
/// it.
fn higher(tier: Rates, standard: Rates) -> Rates {
    let rise = tier.input.0 as f64 / standard.input.0.max(1) as f64;
    let risen = |rate: Option<Money>| rate.map(|rate| rate.scaled(rise));
    Rates {
        cache_read: tier.cache_read.or(risen(standard.cache_read)),
        cache_write: tier.cache_write.or(risen(standard.cache_write)),
        cache_write_1h: tier.cache_write_1h.or(risen(standard.cache_write_1h)),
        cache_write_12h: tier.cache_write_12h.or(risen(standard.cache_write_12h)),
        ..tier
    }
}
