//! Rewrites an RTIC application to record when each task is woken and runs, and each lock of a shared resource.

use crate::site::{self, Kind};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{
    Attribute, Error, Expr, ExprMethodCall, FnArg, Item, ItemFn, ItemMod, LitStr, Member, Meta,
    Result,
};

pub(crate) fn trace(mut application: ItemMod) -> Result<TokenStream> {
    if !application.attrs.iter().any(|attribute| is_called(attribute, "app")) {
        return Err(Error::new(Span::call_site(), "put this attribute just above `#[rtic::app]`"));
    }
    if let Some((_, items)) = application.content.as_mut().filter(|_| !cfg!(feature = "off")) {
        let mut locks = Locks { resources: shared_resources(items), aliases: Vec::new() };
        for item in items.iter_mut() {
            if let Item::Fn(function) = item {
                locks.visit_item_fn_mut(function);
                trace_task(function)?;
            }
        }
        // The host names a lock by the static at its address.
        let resources = &locks.resources;
        items.push(syn::parse_quote! {
            #[allow(non_upper_case_globals, dead_code)]
            mod __tracecore_locks {
                #(pub(super) static #resources: ::core::sync::atomic::AtomicU8 = ::core::sync::atomic::AtomicU8::new(0);)*
            }
        });
    }
    Ok(application.into_token_stream())
}

fn trace_task(function: &mut ItemFn) -> Result<()> {
    let Some(task) = function.attrs.iter().find(|attribute| is_called(attribute, "task")) else {
        return Ok(());
    };
    if function.sig.asyncness.is_some() {
        let priority = priority(task).unwrap_or("0".into());
        function.attrs.push(syn::parse_quote!(#[::tracecore::__private::rtic_task(#priority)]));
        return Ok(());
    }
    let site = site_of(function, Kind::Interrupt, &priority(task).unwrap_or("1".into()))?;
    let statements = &function.block.stmts;
    *function.block = syn::parse2(quote_spanned!(Span::mixed_site()=> {
        let _task = ::tracecore::Interrupt::enter(::core::option::Option::Some(#site));
        #(#statements)*
    }))?;
    Ok(())
}

/// Wraps a software task's `async fn` in a plain function of the same name. An `async fn` runs nothing until its
/// first poll, but the plain function runs at the spawn, and so can record that the task is ready.
pub(crate) fn trace_software_task(priority: &LitStr, mut function: ItemFn) -> Result<TokenStream> {
    // RTIC also copies a task's attributes to a method that spawns it. That method is not `async`, and is left
    // alone.
    if function.sig.asyncness.is_none() {
        return Ok(function.into_token_stream());
    }
    let site = site_of(&function, Kind::Task, &priority.value())?;
    let attributes = std::mem::take(&mut function.attrs);
    let (visibility, name, generics) = (&function.vis, &function.sig.ident, &function.sig.generics);
    let lifetimes = generics.lifetimes().map(|own| &own.lifetime);
    let type_of = |input: &FnArg| match input {
        FnArg::Typed(typed) => typed.ty.to_token_stream(),
        FnArg::Receiver(_) => quote!(Self),
    };
    let types = function.sig.inputs.iter().map(type_of);
    let arguments: Vec<_> =
        (0..types.len()).map(|index| format_ident!("argument_{index}")).collect();
    Ok(quote_spanned! {Span::mixed_site()=>
        #(#attributes)*
        #visibility fn #name #generics(#(#arguments: #types),*) -> impl ::core::future::Future + use<#(#lifetimes),*> {
            #function
            static __TRACECORE_TASK: ::tracecore::__private::rtic::Task = ::tracecore::__private::rtic::Task::new();
            __TRACECORE_TASK.spawn(#site, #name(#(#arguments),*))
        }
    })
}

fn site_of(task: &ItemFn, kind: Kind, priority: &str) -> Result<TokenStream> {
    let name = LitStr::new(&task.sig.ident.to_string(), task.sig.ident.span());
    site::declare(kind, &name, "default", &[priority])
}

/// The fields of the struct that is marked `#[shared]`.
fn shared_resources(items: &[Item]) -> Vec<Ident> {
    let fields = items.iter().filter_map(|item| match item {
        Item::Struct(own) if own.attrs.iter().any(|attribute| is_called(attribute, "shared")) => {
            Some(&own.fields)
        }
        _ => None,
    });
    let mut names: Vec<_> = fields.flatten().filter_map(|field| field.ident.clone()).collect();
    // Two fields under different `cfg`s may have the same name, and each name must give only one static.
    names.sort();
    names.dedup();
    names
}

/// Finds each `RESOURCE.lock(|…| …)`, and records the hold inside its closure.
struct Locks {
    resources: Vec<Ident>,
    /// After `let mut count = cx.shared.counter;`, `count` stands for `counter` until the function ends.
    aliases: Vec<(Ident, Ident)>,
}

impl Locks {
    /// The shared resources that `receiver.lock(..)` locks, going by the last name in it: `cx.shared.a` gives `a`,
    /// and the tuple `(a, b)` gives both.
    fn named_by(&self, receiver: &Expr) -> Vec<Ident> {
        let name = match receiver {
            Expr::Tuple(tuple) => {
                return tuple.elems.iter().flat_map(|own| self.named_by(own)).collect();
            }
            Expr::Paren(inner) => return self.named_by(&inner.expr),
            Expr::Reference(inner) => return self.named_by(&inner.expr),
            Expr::Field(field) if let Member::Named(name) = &field.member => Some(name),
            Expr::Path(path) => path.path.get_ident(),
            _ => None,
        };
        let alias = self.aliases.iter().rfind(|(alias, _)| Some(alias) == name);
        let name = alias.map(|(_, resource)| resource).or(name);
        name.filter(|name| self.resources.contains(name)).cloned().into_iter().collect()
    }
}

impl VisitMut for Locks {
    fn visit_item_fn_mut(&mut self, function: &mut ItemFn) {
        let outer = std::mem::take(&mut self.aliases);
        visit_mut::visit_item_fn_mut(self, function);
        self.aliases = outer;
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        visit_mut::visit_local_mut(self, local);
        if let (syn::Pat::Ident(alias), Some(value)) = (&local.pat, &local.init)
            && let [resource] = &self.named_by(&value.expr)[..]
        {
            self.aliases.push((alias.ident.clone(), resource.clone()));
        }
    }

    fn visit_expr_method_call_mut(&mut self, call: &mut ExprMethodCall) {
        visit_mut::visit_expr_method_call_mut(self, call);
        let resources = self.named_by(&call.receiver);
        if let (true, Some(Expr::Closure(closure))) =
            (call.method == "lock" && !resources.is_empty(), call.args.first_mut())
        {
            let body = &closure.body;
            let statements = match &**body {
                Expr::Block(block) if block.label.is_none() => {
                    block.block.stmts.iter().map(ToTokens::to_token_stream).collect()
                }
                other => other.to_token_stream(),
            };
            *closure.body = Expr::Verbatim(quote_spanned!(Span::mixed_site()=> {
                #(let _hold = ::tracecore::__private::rtic::Hold::begin(&__tracecore_locks::#resources);)*
                #statements
            }));
        }
    }
}

fn is_called(attribute: &Attribute, name: &str) -> bool {
    attribute.path().segments.last().is_some_and(|segment| segment.ident == name)
}

/// The number after `priority =` in a task's attribute. It is empty if that is not an integer literal, and `None` if
/// the task gives no priority.
fn priority(task: &Attribute) -> Option<String> {
    let Meta::List(arguments) = &task.meta else { return None };
    let is_key = |token: &TokenTree| matches!(token, TokenTree::Ident(word) if word == "priority");
    let value = arguments.tokens.clone().into_iter().skip_while(|token| !is_key(token)).nth(2)?;
    let number = syn::parse2::<syn::LitInt>(value.into());
    Some(number.map_or(String::new(), |number| number.base10_digits().into()))
}
