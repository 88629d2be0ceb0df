//! Parses `domain: PATH, "name", value, label = value`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::{Expr, Ident, LitStr, Path, Result, Token};

syn::custom_keyword!(domain);

pub(crate) struct Tracepoint {
    pub(crate) domain: Option<Path>,
    pub(crate) name: Option<LitStr>,
    pub(crate) arguments: Vec<Argument>,
}

pub(crate) struct Argument {
    pub(crate) label: String,
    pub(crate) value: Expr,
}

impl Tracepoint {
    pub(crate) fn domain_path(&self) -> TokenStream {
        self.domain.as_ref().map_or(quote!(::tracecore::DEFAULT), ToTokens::to_token_stream)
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
            tracepoint.name = Some(input.parse()?);
            separator()?;
        }
        while !input.is_empty() {
            tracepoint.arguments.push(input.parse()?);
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
            return Ok(Self { label, value: input.parse()? });
        }
        let value: Expr = input.parse()?;
        Ok(Self { label: value.to_token_stream().to_string().split_whitespace().collect(), value })
    }
}
