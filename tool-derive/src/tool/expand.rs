//! Writes the `Tool` impl. It holds data only, which keeps large crates quick to check.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};

use super::parse::{DocLine, Tool};
use crate::attr::ClassAttr;

/// An invalid tool gets stand-ins for what is wrong; the build fails on its errors regardless.
pub(super) fn expand(tool: &Tool<'_>, valid: bool) -> TokenStream {
    let Tool { krate, name, admin, disabled, approval, .. } = tool;
    let ident = &tool.input.ident;
    let path_end = format!("::{ident}");
    let description = description(&tool.description);
    let group = tool.group.as_ref().map_or_else(|| quote!(#krate::groups::Content), ToTokens::to_token_stream);
    let class = match &tool.class {
        ClassAttr::Stated(class) => Some(quote!(#krate::DataClass::#class)),
        ClassAttr::OfGroup(_) if valid => None,
        _ => Some(quote!(#krate::DataClass::PublicContent)),
    };
    let effect = tool.effect.as_ref().map(|effect| quote!(#krate::Effect::#effect));
    let settings = [
        class.map(|class| quote!(.class(#class))),
        effect.map(|effect| quote!(.effect(#effect))),
        tool.permission.as_ref().map(|permission| quote!(.permission(#permission))),
        tool.timeout_millis.map(|millis| quote!(.timeout(#millis))),
        admin.then(|| quote!(.admin())),
        disabled.then(|| quote!(.disabled())),
        approval.then(|| quote!(.approval())),
    ];
    let (impl_generics, type_generics, where_clause) = tool.input.generics.split_for_impl();
    let effect_check = effect_check(tool);
    quote! {
        #[automatically_derived]
        impl #impl_generics #krate::Tool for #ident #type_generics #where_clause {
            const INFO: &'static #krate::ToolInfo = &#krate::__private::Declaration::new(
                #name,
                #description,
                ::core::concat!(::core::module_path!(), #path_end),
                <#group as #krate::Group>::INFO,
            ) #(#settings)* .0;
        }
        #effect_check
    }
}

fn description(lines: &[DocLine<'_>]) -> TokenStream {
    let text: Option<Vec<&str>> = lines
        .iter()
        .map(|line| match line {
            DocLine::Text(text) => Some(text.as_str()),
            DocLine::Computed(_) => None,
        })
        .collect();
    if let Some(text) = text {
        return text.join("\n").trim().to_token_stream();
    }
    let lines = lines.iter().map(|line| match line {
        DocLine::Text(text) => text.to_token_stream(),
        DocLine::Computed(expr) => expr.to_token_stream(),
    });
    quote!(::core::concat!(#(#lines, "\n"),*).trim_ascii())
}

/// Only the group's type knows whether it demands an effect. A free const fails under `cargo check`.
fn effect_check(tool: &Tool<'_>) -> Option<TokenStream> {
    if tool.entries.mentions("effect") || !tool.input.generics.params.is_empty() {
        return None;
    }
    let span = tool.group.as_ref()?.segments.last()?.ident.span();
    let (krate, ident) = (&tool.krate, &tool.input.ident);
    Some(quote_spanned!(span=> const _: () = (<#ident as #krate::Tool>::INFO).__check_unstated_effect();))
}
