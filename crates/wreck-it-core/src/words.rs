//! Enums that people type.

/// Defines an enum that is written as one fixed word, and read in any case, with any separators,
/// or as one of its aliases.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident, $what:literal {
        $($(#[$variant_doc:meta])* $variant:ident = $word:literal $(| $alias:literal)*,)+
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[serde(try_from = "String")]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(!try_from))]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            /// In the order in which they are declared.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The word that it is written as.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Problem;

            fn from_str(word: &str) -> Result<Self, Self::Err> {
                let folded = $crate::text::fold(word);
                $(if [$word $(, $alias)*].iter().any(|known| $crate::text::fold(known) == folded) {
                    return Ok(Self::$variant);
                })+
                Err($crate::Problem::new(
                    format!("{:?} is not a known {}", $crate::text::headline(word, 40), $what),
                    format!("Use one of: {}.", [$($word),+].join(", ")),
                ))
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(word: String) -> Result<Self, String> {
                word.parse().map_err(|problem: $crate::Problem| problem.with_fix())
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}
pub(crate) use words;
