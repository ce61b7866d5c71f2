//! Compiles an Emberling model into firmware, with its sizes and a typed record.
//!
//! ```
//! use emberling::Scorer;
//!
//! emberling_macros::include_model!(mod pump = "tests/pump.emb");
//!
//! let mut arena = [0; pump::RAM_BYTES];
//! let mut scorer = Scorer::new(&pump::IMAGE, &mut arena)?;
//! let record = pump::Record { temperature_c: Some(95.0), vibration: Some(8.5), mode: Some(pump::Mode::Boost) };
//! let score = scorer.score(&record.values())?;
//! assert_eq!(pump::Class::of(&score), Some(pump::Class::Yes));
//! # Ok::<(), emberling::Error>(())
//! ```
//!
//! A field that the model does not have is a compile error, and so is one that is left out:
//!
//! ```compile_fail,E0560
//! # emberling_macros::include_model!(mod pump = "tests/pump.emb");
//! pump::Record { temperature_f: Some(203.0), ..Default::default() };
//! ```
//!
//! ```compile_fail,E0063
//! # emberling_macros::include_model!(mod pump = "tests/pump.emb");
//! pump::Record { temperature_c: Some(95.0), vibration: None };
//! ```

#![deny(missing_docs)]

mod identifiers;
mod record;

use std::path::PathBuf;

use emberling::Image;
use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{Ident, LitStr, Token, Visibility};

/// Compiles in an image that `emberling export` wrote. Its path is relative to the crate's `Cargo.toml`.
///
/// The image is checked while compiling, so the firmware need not check it again. One that is damaged, or that was
/// exported for another kind of core, is a compile error. The firmware links only the operators that the model uses.
///
/// `include_model!("pump.emb")` is a constant [`Image`]. `include_model!(pub mod pump = "pump.emb")` is a module with:
///
/// | Item | What it is |
/// | --- | --- |
/// | `IMAGE` | The [`Image`] |
/// | `RAM_BYTES` | The size of the buffer that a [`Scorer`](emberling::Scorer) needs |
/// | `COLUMNS`, `OUTPUTS` | How many values a record has, and how many logits a score has |
/// | `Record` | A field for each column, where `None` means missing. `values()` gives what a scorer takes |
/// | An enum for each category column | Its levels, and `Unknown` for any other |
/// | `Class` | The classes, if the model has any. `Class::of(&score)` is the predicted one |
#[proc_macro]
pub fn include_model(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let request = syn::parse_macro_input!(input as Request);
    request.expand().unwrap_or_else(|problem| syn::Error::new(request.path.span(), problem).into_compile_error()).into()
}

struct Request {
    module: Option<(Visibility, Ident)>,
    path: LitStr,
}

impl Parse for Request {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        if input.peek(LitStr) {
            return Ok(Self { module: None, path: input.parse()? });
        }
        let (visibility, _, name, _) =
            (input.parse()?, input.parse::<Token![mod]>()?, input.parse()?, input.parse::<Token![=]>()?);
        Ok(Self { module: Some((visibility, name)), path: input.parse()? })
    }
}

impl Request {
    fn expand(&self) -> Result<TokenStream, String> {
        let folder = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default();
        let file = PathBuf::from(folder).join(self.path.value());
        let path = file.to_string_lossy();
        let bytes = std::fs::read(&file).map_err(|cause| format!("cannot read {path}: {cause}"))?;

        // An image is read in place, so it has to start on a word here too.
        let mut room = vec![0; bytes.len() + 3];
        let start = room.as_ptr().addr().wrapping_neg() % 4;
        let aligned = &mut room[start..][..bytes.len()];
        aligned.copy_from_slice(&bytes);
        let image = Image::open(aligned)
            .map_err(|cause| format!("{path} is no image that `emberling export` wrote: {cause}"))?;

        let (length, operators) = (image.bytes().len(), image.operators().0);
        let wrong_core = format!("this image is for the {} kernel; export it again for this board", image.layout());
        let expression = quote! {{
            static BYTES: &::emberling::Aligned<[u8]> = &::emberling::Aligned(*::core::include_bytes!(#path));
            const OPERATORS: ::emberling::Operators = ::emberling::Operators::of(::emberling::OperatorSet(#operators));
            const IMAGE: ::emberling::Image<'static> =
                ::emberling::Image::trusted_with(BYTES.0.split_at(#length).0, &OPERATORS);
            const _: () = ::core::assert!(
                ::core::matches!(IMAGE.precision(), ::emberling::Precision::F32) || IMAGE.layout().is_supported(),
                #wrong_core
            );
            IMAGE
        }};
        let Some((visibility, name)) = &self.module else { return Ok(expression) };

        let (ram, columns, outputs) = (image.ram_bytes(), image.plan().columns().count(), image.outputs());
        let types = record::types(&image);
        Ok(quote! {
            /// A model that is compiled in.
            #[allow(dead_code, non_camel_case_types, clippy::all, clippy::pedantic)]
            #visibility mod #name {
                /// The model.
                pub static IMAGE: ::emberling::Image<'static> = #expression;
                /// The size of the buffer that a scorer needs.
                pub const RAM_BYTES: usize = #ram;
                /// How many values a record has.
                pub const COLUMNS: usize = #columns;
                /// How many logits a score has.
                pub const OUTPUTS: usize = #outputs;
                #types
            }
        })
    }
}
