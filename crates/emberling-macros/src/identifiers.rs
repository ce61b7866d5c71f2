//! Rust names for columns and levels, which may be any text.

use std::collections::HashSet;

use heck::{ToSnakeCase, ToUpperCamelCase};
use proc_macro2::{Ident, Span};

/// Hands out names, never the same one twice.
pub struct Scope(HashSet<String>);

impl Scope {
    pub fn reserving(taken: &[&str]) -> Self {
        Self(taken.iter().map(|&name| name.to_owned()).collect())
    }

    pub fn field(&mut self, text: &str) -> Ident {
        self.claim(&words(text).to_snake_case(), "column_", "_")
    }

    pub fn type_or_variant(&mut self, text: &str) -> Ident {
        self.claim(&words(text).to_upper_camel_case(), "Is", "")
    }

    /// `prefix` mends a name that is empty, starts with a digit or is a keyword.
    fn claim(&mut self, name: &str, prefix: &str, joiner: &str) -> Ident {
        let is_usable = syn::parse_str::<Ident>(name).is_ok() && name != "gen";
        let base = if is_usable { name.to_owned() } else { format!("{prefix}{name}") };
        let mut name = base.clone();
        for number in 2.. {
            if self.0.insert(name.clone()) {
                break;
            }
            name = format!("{base}{joiner}{number}");
        }
        Ident::new(&name, Span::call_site())
    }
}

/// Letters of other scripts are kept where Rust allows them in a name, and all else parts words.
fn words(text: &str) -> String {
    let is_allowed =
        |c: char| c.is_ascii_alphanumeric() || (c.is_alphabetic() && syn::parse_str::<Ident>(&format!("a{c}")).is_ok());
    text.replace(|c| !is_allowed(c), " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_gives_a_distinct_name() {
        let mut fields = Scope::reserving(&[]);
        let texts = ["MonthlyCharges", "monthly charges", "type", "2nd (m²)", "%", "Größe", "\"]; fn evil() {}"];
        let expected =
            ["monthly_charges", "monthly_charges_2", "column_type", "column_2nd_m", "column_", "größe", "fn_evil"];
        assert_eq!(texts.map(|text| fields.field(text).to_string()), expected);

        let mut variants = Scope::reserving(&["Unknown"]);
        let names = ["Month-to-month", "unknown", "0", "self"].map(|text| variants.type_or_variant(text).to_string());
        assert_eq!(names, ["MonthToMonth", "Unknown2", "Is0", "IsSelf"]);
    }
}
