//! How a stored type is declared: `"name in the table" => field in the domain: its format`.
//!
//! The conversions name every field and variant, so a change in the domain does not compile until
//! someone has decided how it is stored.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Serialize, de::DeserializeOwned};

/// The stored form of a value.
pub(crate) trait Format: Serialize + DeserializeOwned {
    type Value;

    fn from_value(value: &Self::Value) -> Self;
    fn into_value(self) -> Self::Value;
}

macro_rules! stored_struct {
    ($(#[$doc:meta])* $name:ident for $value:ident {
        $($(#[$attribute:meta])* $key:literal => $field:ident: $format:ty,)*
    }) => {
        $(#[$doc])*
        #[derive(serde::Serialize, serde::Deserialize)]
        pub(crate) struct $name {
            $($(#[$attribute])* #[serde(rename = $key)] $field: $format,)*
        }

        impl $crate::stored::Format for $name {
            type Value = $value;

            fn from_value(value: &$value) -> Self {
                Self { $($field: $crate::stored::Format::from_value(&value.$field),)* }
            }

            fn into_value(self) -> $value {
                $value { $($field: $crate::stored::Format::into_value(self.$field),)* }
            }
        }
    };
}

/// A variant is stored as its name or, with `tag`, as an object that has its name in that field.
macro_rules! stored_enum {
    ($name:ident for $value:ident $(, tag $tag:literal)? {
        $($variant_key:literal => $variant:ident $({
            $($key:literal => $field:ident: $format:ty),*
        })?,)*
    }) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        $(#[serde(tag = $tag)])?
        pub(crate) enum $name {
            $(#[serde(rename = $variant_key)] $variant $({
                $(#[serde(rename = $key)] $field: $format),*
            })?,)*
        }

        impl $crate::stored::Format for $name {
            type Value = $value;

            fn from_value(value: &$value) -> Self {
                match value {
                    $($value::$variant $({ $($field),* })? => Self::$variant $({
                        $($field: $crate::stored::Format::from_value($field)),*
                    })?,)*
                }
            }

            fn into_value(self) -> $value {
                match self {
                    $(Self::$variant $({ $($field),* })? => $value::$variant $({
                        $($field: $crate::stored::Format::into_value($field)),*
                    })?,)*
                }
            }
        }
    };
}

/// A row whose body is one value.
macro_rules! stored_value {
    ($(#[$doc:meta])* $name:ident($format:ty)) => {
        $(#[$doc])*
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(transparent)]
        pub(crate) struct $name($format);

        impl $crate::stored::Format for $name {
            type Value = <$format as $crate::stored::Format>::Value;

            fn from_value(value: &Self::Value) -> Self {
                Self($crate::stored::Format::from_value(value))
            }

            fn into_value(self) -> Self::Value {
                $crate::stored::Format::into_value(self.0)
            }
        }
    };
}

/// For plain strings, numbers and booleans.
macro_rules! stored_as_is {
    ($($value:ty),*) => {$(
        impl $crate::stored::Format for $value {
            type Value = Self;

            fn from_value(value: &Self) -> Self {
                value.to_owned()
            }

            fn into_value(self) -> Self {
                self
            }
        }
    )*};
}

stored_as_is!(bool, u16, u32, u64, usize, String);

impl<F: Format> Format for Option<F> {
    type Value = Option<F::Value>;

    fn from_value(value: &Self::Value) -> Self {
        value.as_ref().map(F::from_value)
    }

    fn into_value(self) -> Self::Value {
        self.map(F::into_value)
    }
}

impl<F: Format> Format for Vec<F> {
    type Value = Vec<F::Value>;

    fn from_value(values: &Self::Value) -> Self {
        values.iter().map(F::from_value).collect()
    }

    fn into_value(self) -> Self::Value {
        self.into_iter().map(F::into_value).collect()
    }
}

impl<A: Format, B: Format> Format for (A, B) {
    type Value = (A::Value, B::Value);

    fn from_value((a, b): &Self::Value) -> Self {
        (A::from_value(a), B::from_value(b))
    }

    fn into_value(self) -> Self::Value {
        (self.0.into_value(), self.1.into_value())
    }
}

impl<F: Format<Value = F> + Ord> Format for BTreeSet<F> {
    type Value = Self;

    fn from_value(values: &Self) -> Self {
        values.iter().map(F::from_value).collect()
    }

    fn into_value(self) -> Self {
        self
    }
}

impl<F: Format> Format for BTreeMap<u32, F> {
    type Value = BTreeMap<u32, F::Value>;

    fn from_value(values: &Self::Value) -> Self {
        values.iter().map(|(key, value)| (*key, F::from_value(value))).collect()
    }

    fn into_value(self) -> Self::Value {
        self.into_iter().map(|(key, stored)| (key, stored.into_value())).collect()
    }
}
