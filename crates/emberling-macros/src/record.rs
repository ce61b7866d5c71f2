//! The record struct and the enums of one model.

use emberling::plan::Kind;
use emberling::{Image, Names};
use proc_macro2::{Ident, TokenStream};
use quote::quote;

use crate::identifiers::Scope;

pub fn types(image: &Image) -> TokenStream {
    let plan = image.plan();
    let (mut field_names, mut type_names) = (Scope::reserving(&[]), Scope::reserving(&["Record", "Class", "Option"]));
    let (mut fields, mut values, mut enums) = (Vec::new(), Vec::new(), Vec::new());
    for column in plan.columns() {
        let name = plan.name(&column);
        let field = field_names.field(name);
        let optional = |value| quote!(self.#field.map_or(::emberling::Value::Missing, #value));
        let (field_type, value, unit) = match column.kind {
            Kind::Number => (quote!(Option<f32>), optional(quote!(::emberling::Value::Number)), ""),
            Kind::Date => {
                (quote!(Option<f32>), optional(quote!(::emberling::Value::Number)), ", in days since 1970-01-01")
            }
            Kind::Bytes => {
                let size = usize::from(column.size);
                (quote!(&'a [u8; #size]), quote!(::emberling::Value::Bytes(self.#field)), "")
            }
            Kind::Category => {
                let (enum_name, doc) = (type_names.type_or_variant(name), format!("The levels of {}.", literal(name)));
                let (variants, docs) = variants(plan.levels(&column), &["Unknown"]);
                enums.push(quote! {
                    #[doc = #doc]
                    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
                    pub enum #enum_name {
                        #(#[doc = #docs] #variants,)*
                        /// A level that the training rows did not have.
                        Unknown,
                    }
                });
                (quote!(Option<#enum_name>), optional(quote!(|level| ::emberling::Value::Level(level as u16))), "")
            }
        };
        let doc = format!("The column {}{unit}.", literal(name));
        fields.push(quote!(#[doc = #doc] pub #field: #field_type));
        values.push(value);
    }

    let borrows = plan.columns().any(|column| column.kind == Kind::Bytes);
    let (lifetime, default) = if borrows { (quote!(<'a>), quote!()) } else { (quote!(), quote!(Default)) };
    let classes = classes(image.labels());
    quote! {
        /// One raw record. `None` means missing.
        #[derive(Clone, Copy, Debug, PartialEq, #default)]
        pub struct Record #lifetime { #(#fields,)* }

        impl #lifetime Record #lifetime {
            /// The record as a scorer takes it.
            pub fn values(&self) -> [::emberling::Value<'_>; COLUMNS] {
                [#(#values),*]
            }
        }

        #(#enums)*
        #classes
    }
}

fn classes(labels: Names) -> Option<TokenStream> {
    let (variants, docs) = variants(labels, &[]);
    let indices = 0..variants.len();
    (!variants.is_empty()).then(|| {
        quote! {
            /// What the model tells apart.
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            pub enum Class { #(#[doc = #docs] #variants,)* }

            impl Class {
                /// The class that a score of this model predicts.
                pub fn of(score: &::emberling::Score) -> Option<Self> {
                    match score.class()? {
                        #(#indices => Some(Self::#variants),)*
                        _ => None,
                    }
                }
            }
        }
    })
}

fn variants(names: Names, reserved: &[&str]) -> (Vec<Ident>, Vec<String>) {
    let mut scope = Scope::reserving(reserved);
    names.iter().map(|name| (scope.type_or_variant(name), literal(name))).unzip()
}

/// A name as inline code on one line, so that it can never open a doctest or a tag.
fn literal(name: &str) -> String {
    format!("`{}`", format!("{name:?}").replace('`', "'"))
}
