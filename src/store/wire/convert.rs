//! Converting between a stored type and its twin in the domain, once, on the way in or out.
//!
//! [`stored!`] declares a stored type and writes that conversion, field by field. If the twin
//! changes, this stops compiling, and the format stays as it is until someone decides otherwise.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::model::{Fields, Hash, ItemId, JsonText, Micros, Money, RelPath, Written};

/// The twins, by name.
pub mod twin {
    pub use crate::job::files::Manifest;
    pub use crate::model::*;
}

pub trait WireConvert<Model> {
    fn from_model(model: &Model) -> Self;
    fn into_model(self) -> Model;
}

/// Keeps a field that says nothing out of the journal.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// An enum's variant names each value that it holds, as in `Named(provider: Provider, name:
/// String)`.
macro_rules! stored {
    (
        $(#[$outer:meta])*
        struct $name:ident { $($(#[$inner:meta])* $field:ident: $kind:ty,)* }
    ) => {
        #[derive(PartialEq, serde::Serialize, serde::Deserialize)]
        $(#[$outer])*
        pub struct $name { $($(#[$inner])* $field: $kind,)* }

        const _: () = {
            use super::convert::{WireConvert, twin};
            impl WireConvert<twin::$name> for $name {
                fn from_model(model: &twin::$name) -> Self {
                    Self { $($field: WireConvert::from_model(&model.$field),)* }
                }
                fn into_model(self) -> twin::$name {
                    twin::$name { $($field: self.$field.into_model(),)* }
                }
            }
        };
    };
    (
        $(#[$outer:meta])*
        enum $name:ident {
            $($case:ident $(($($value:ident: $kind:ty),*))? $({$($(#[$on_key:meta])* $key:ident: $of_key:ty),* $(,)?})?,)*
        }
    ) => {
        #[derive(PartialEq, serde::Serialize, serde::Deserialize)]
        $(#[$outer])*
        pub enum $name { $($case $(($($kind),*))? $({$($(#[$on_key])* $key: $of_key),*})?,)* }

        const _: () = {
            use super::convert::{WireConvert, twin};
            impl WireConvert<twin::$name> for $name {
                fn from_model(model: &twin::$name) -> Self {
                    match model {$(
                        twin::$name::$case $(($($value),*))? $({$($key),*})? => Self::$case
                            $(($(WireConvert::from_model($value)),*))?
                            $({$($key: WireConvert::from_model($key)),*})?,
                    )*}
                }
                fn into_model(self) -> twin::$name {
                    match self {$(
                        Self::$case $(($($value),*))? $({$($key),*})? => twin::$name::$case
                            $(($($value.into_model()),*))?
                            $({$($key: $key.into_model()),*})?,
                    )*}
                }
            }
        };
    };
}
pub(super) use stored;

/// Single values, which are stored as they are. Paths and hashes are checked as they are read.
macro_rules! as_it_is {
    ($($kind:ty),*) => {$(
        impl WireConvert<$kind> for $kind {
            fn from_model(model: &Self) -> Self {
                model.clone()
            }
            fn into_model(self) -> Self {
                self
            }
        }
    )*};
}
as_it_is!(
    bool,
    u16,
    u32,
    u64,
    usize,
    f64,
    String,
    Arc<str>,
    jiff::Timestamp
);
as_it_is!(
    serde_json::Value,
    Fields,
    Hash,
    Micros,
    Money,
    RelPath,
    ItemId,
    BTreeSet<RelPath>
);

impl WireConvert<Written> for Fields {
    fn from_model(model: &Written) -> Self {
        model.to_fields()
    }
    fn into_model(self) -> Written {
        self.into()
    }
}

impl WireConvert<JsonText> for serde_json::Value {
    fn from_model(model: &JsonText) -> Self {
        model.value()
    }
    fn into_model(self) -> JsonText {
        JsonText::new(&self)
    }
}

impl<M, W: WireConvert<M>> WireConvert<Option<M>> for Option<W> {
    fn from_model(model: &Option<M>) -> Self {
        model.as_ref().map(W::from_model)
    }
    fn into_model(self) -> Option<M> {
        self.map(W::into_model)
    }
}

impl<M, W: WireConvert<M>> WireConvert<Box<M>> for Box<W> {
    fn from_model(model: &Box<M>) -> Self {
        Box::new(W::from_model(model))
    }
    fn into_model(self) -> Box<M> {
        Box::new(W::into_model(*self))
    }
}

impl<M, W: WireConvert<M>> WireConvert<Vec<M>> for Vec<W> {
    fn from_model(model: &Vec<M>) -> Self {
        model.iter().map(W::from_model).collect()
    }
    fn into_model(self) -> Vec<M> {
        // A parsed list has room to grow. A journal holds many short ones, and none will.
        let mut models = Vec::with_capacity(self.len());
        models.extend(self.into_iter().map(W::into_model));
        models
    }
}

impl<M, N, W: WireConvert<M>, X: WireConvert<N>> WireConvert<(M, N)> for (W, X) {
    fn from_model(model: &(M, N)) -> Self {
        (W::from_model(&model.0), X::from_model(&model.1))
    }
    fn into_model(self) -> (M, N) {
        (self.0.into_model(), self.1.into_model())
    }
}

impl<M: Ord, N, W: WireConvert<M> + Ord, X: WireConvert<N>> WireConvert<BTreeMap<M, N>>
    for BTreeMap<W, X>
{
    fn from_model(model: &BTreeMap<M, N>) -> Self {
        let entry = |(key, value)| (W::from_model(key), X::from_model(value));
        model.iter().map(entry).collect()
    }
    fn into_model(self) -> BTreeMap<M, N> {
        self.into_iter().map(WireConvert::into_model).collect()
    }
}
