//! Parses the arguments that all the tracepoint macros share: `domain: PATH, "name", value, label = value`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, Ident, LitStr, Path, Result, Token};

syn::custom_keyword!(domain);

pub(crate) struct Tracepoint {
    pub(crate) domain: Option<Path>,
    pub(crate) name: Option<LitStr>,
    pub(crate) arguments: Vec<Argument>,
}

pub(crate) struct Argument {
    pub(crate) label: String,
    /// Whether it is written `label = value`.
    pub(crate) is_labelled: bool,
    pub(crate) value: Expr,
}

impl Tracepoint {
    /// An expression for `&'static Domain`. The `const` block makes the compiler refuse a domain that is not a
    /// static: each use of a `const` item would be a new domain, which nothing could switch off.
    pub(crate) fn domain_reference(&self) -> TokenStream {
        self.domain.as_ref().map_or(quote!(&::tracecore::DEFAULT), |path| quote!(const { &#path }))
    }

    pub(crate) fn domain_name(&self) -> String {
        let last = self.domain.as_ref().and_then(|path| path.segments.last());
        last.map_or("default".into(), |segment| segment.ident.to_string().to_lowercase())
    }
}

impl Parse for Tracepoint {
    fn parse(input: ParseStream) -> Result<Self> {
        let separator =
            || if input.is_empty() { Ok(()) } else { input.parse::<Token![,]>().map(drop) };
        let mut tracepoint = Self { domain: None, name: None, arguments: Vec::new() };
        if input.peek(domain) && input.peek2(Token![:]) && !input.peek2(Token![::]) {
            input.parse::<domain>()?;
            input.parse::<Token![:]>()?;
            tracepoint.domain = Some(input.parse()?);
            separator()?;
        }
        if input.peek(LitStr) {
            let name: LitStr = input.parse()?;
            if name.value().split_once('{').is_some_and(|(_, rest)| rest.contains('}')) {
                let advice =
                    "a name is not a format string: put values after it, as in `\"read\", length`";
                return Err(Error::new(name.span(), advice));
            }
            tracepoint.name = Some(name);
            separator()?;
        }
        while !input.is_empty() {
            let argument: Argument = input.parse()?;
            if tracepoint.arguments.iter().any(|earlier| earlier.label == argument.label) {
                let advice = format!(
                    "two values are called `{}`: label one, as in `other = value`",
                    argument.label
                );
                return Err(Error::new_spanned(argument.value, advice));
            }
            tracepoint.arguments.push(argument);
            separator()?;
        }
        Ok(tracepoint)
    }
}

impl Parse for Argument {
    fn parse(input: ParseStream) -> Result<Self> {
        if input.peek(Ident) && input.peek2(Token![=]) && !input.peek2(Token![==]) {
            let label = input.parse::<Ident>()?.to_string();
            input.parse::<Token![=]>()?;
            return Ok(Self { label, is_labelled: true, value: input.parse()? });
        }
        let value: Expr = input.parse()?;
        Ok(Self { label: spelled(&value), is_labelled: false, value })
    }
}

/// The label of a value that was given none: its source text on one line, with spaces only between words, such as
/// `queue.len() as u8`.
fn spelled(value: &Expr) -> String {
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut label = String::new();
    for part in value.to_token_stream().to_string().split_whitespace() {
        if part.starts_with(is_in_word)
            && label.ends_with(|last| is_in_word(last) || ")]".contains(last))
        {
            label.push(' ');
        }
        label += part;
    }
    label
}
