//! Writes the `Tool` impl. It holds data only, which keeps large crates quick to check.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Path;
use syn::spanned::Spanned;

use super::parse::{DocLine, Form, Tool};
use crate::class::ClassAttr;
use crate::{attr, classified, label};

/// An invalid tool gets stand-ins for what is wrong; the build fails on its errors regardless.
pub(crate) fn expand(tool: &Tool<'_>) -> TokenStream {
    let Tool { krate, name, admin, disabled, approval, open, paths, even_if_tainted, second_person, .. } = tool;
    let ident = &tool.input.ident;
    let path_end = format!("::{ident}");
    let doc_comment = doc_comment(&tool.doc_comment);
    let group = tool.group.as_ref().map_or_else(|| quote!(#krate::groups::Content), ToTokens::to_token_stream);
    let class = match &tool.class {
        ClassAttr::Stated(class) => Some(quote!(#krate::DataClass::#class)),
        ClassAttr::OfGroup(_) if tool.group.is_some() => None,
        _ => Some(quote!(#krate::DataClass::PublicContent)),
    };
    let effect = tool.effect.as_ref().map_or_else(|| quote!(NonIdempotentWrite), ToTokens::to_token_stream);
    let holds = tool.holds.iter().map(|tag| label::tag_name(krate, tag));
    let accepts = tool.accepts.iter().map(|tag| label::tag_name(krate, tag));
    let mut needs: Vec<_> = tool.needs.iter().map(|need| (attr::written(need), need)).collect();
    let servers: Option<syn::Type> = tool.brought.as_ref().map(|_| syn::parse_quote!(#krate::upstream::Servers));
    needs.extend(servers.iter().map(|servers| ("upstream::Servers".to_owned(), servers)));
    needs.sort_by(|a, b| a.0.cmp(&b.0));
    needs.dedup_by(|a, b| a.0 == b.0);
    let (need_names, needs): (Vec<_>, Vec<_>) = needs.into_iter().unzip();
    let reviewed = tool.reviewed_up_to.as_ref().map(|(class, tags)| {
        quote!(.reviewed_up_to(const { &#krate::flow::Label::new(#krate::DataClass::#class) #(.holding::<#tags>())* }))
    });
    let calls: Vec<_> = tool.calls.iter().filter(|inner| !tool.is_named_by(inner)).collect();
    let settings = [
        reviewed,
        (!calls.is_empty()).then(|| quote!(.calls(const { &[#(<#calls as #krate::Tool>::INFO),*] }))),
        tool.result_bytes.as_ref().map(|bytes| quote!(.result_bytes(#bytes))),
        tool.description.as_ref().map(|description| quote!(.description(#description))),
        origin(tool),
        Some(quote!(#(.holds(#holds))*)),
        tool.sink().map(|zone| quote!(.sends_to(#krate::TrustZone::#zone, &[#(#accepts),*]))),
        (!needs.is_empty())
            .then(|| quote!(.needs(const { &[#(#krate::macro_support::ContextNeed::of::<#needs>(#need_names)),*] }))),
        (!open.is_empty()).then(|| quote!(.open(&[#(#open),*]))),
        (!paths.is_empty()).then(|| quote!(.paths(&[#(#paths),*]))),
        tool.needs_approval.as_ref().map(attr::written).map(|test| quote!(.needs_approval_if(#test))),
        tool.rule.as_ref().map(attr::written).map(|rule| quote!(.unattended_if(#rule, #even_if_tainted))),
        tool.pinned.as_ref().map(|pinned| quote!(.pinned(const { &#pinned }))),
        tool.brought.as_ref().map(|brought| quote!(.brought(const { &#brought }))),
        second_person.then(|| quote!(.second_person())),
        tool.second_person_if.as_ref().map(attr::written).map(|test| quote!(.second_person_if(#test))),
        class.map(|class| quote!(.class(#class))),
        tool.permission.as_ref().map(|permission| quote!(.permission(#permission))),
        tool.timeout_millis.map(|millis| quote!(.timeout(#millis))),
        admin.then(|| quote!(.admin())),
        disabled.then(|| quote!(.disabled())),
        approval.then(|| quote!(.approval())),
    ];
    let (impl_generics, type_generics, where_clause) = tool.input.generics.split_for_impl();
    let (hooks, checks) = (hooks(tool), checks(tool));
    let needs = needs.iter().map(|need| {
        quote! {
            #[automatically_derived]
            impl #impl_generics #krate::context::Needs<#need> for #ident #type_generics #where_clause {}
        }
    });
    quote! {
        #[automatically_derived]
        impl #impl_generics #krate::Tool for #ident #type_generics #where_clause {
            // Behind a `let`, the value is not promoted to a second constant that the compiler would check as well.
            const INFO: &'static #krate::ToolInfo = &{
                let __declaration = #krate::macro_support::Declaration::new(
                    #name,
                    #doc_comment,
                    ::core::concat!(::core::module_path!(), #path_end),
                    <#group as #krate::Group>::INFO,
                    #krate::Effect::#effect,
                ) #(#settings)*;
                __declaration.0
            };
            #hooks
        }
        #(#needs)*
        #checks
    }
}

/// The setting for `#[origin(…)]`. `Fields` comes with the proof of the output's type.
fn origin(tool: &Tool<'_>) -> Option<TokenStream> {
    let (krate, origin) = (&tool.krate, tool.origin.as_ref()?);
    if origin != "Fields" {
        return Some(quote!(.origin(#krate::flow::Origin::#origin)));
    }
    (tool.form != Form::Upstream).then(|| {
        quote!(.fields(const {
            use #krate::macro_support::Unproven as _;
            &#krate::macro_support::Prover::<Self>::PROOF
        }))
    })
}

/// Checks that an `Own` tool takes no `Untrusted` argument. It could return that text, which would then pass for the user's.
fn own_arguments(tool: &Tool<'_>) -> Vec<TokenStream> {
    let (krate, ident) = (&tool.krate, &tool.input.ident);
    if !tool.has_origin("Own") || tool.form == Form::Upstream {
        return Vec::new();
    }
    let error = format!(
        "`{ident}` takes an `Untrusted` argument, so its output could hold a third party's text\n\
         change `#[origin(Own)]` to `#[origin(Fields)]`"
    );
    // Outside the type, `Self` has no meaning.
    let types =
        tool.argument_types().into_iter().filter(|ty| !attr::mentions(ty.to_token_stream(), &|word| word == "Self"));
    let checks = types.map(|ty| {
        let claims = classified::probes(krate, &quote!(#krate::macro_support::Type<#ty>));
        let claim = quote!(#krate::macro_support::Claim::join_all(#claims));
        let method = Ident::new("check_own_argument", ty.span());
        quote_spanned!(ty.span()=> (#claim).#method(#error);)
    });
    checks.collect()
}

/// `Tool::__ask`, which passes the call and its `Review` to the author's function for each question.
fn hooks(tool: &Tool<'_>) -> Option<TokenStream> {
    let krate = &tool.krate;
    let hooks = [
        (quote!(NeedsApproval), "decides", &tool.needs_approval),
        (quote!(NeedsSecondPerson), "decides", &tool.second_person_if),
        (quote!(MayRunUnattended), "decides", &tool.rule),
        (quote!(Preview), "describes", &tool.preview),
        (quote!(CanBeSent), "checks", &tool.can_be_sent),
    ];
    let local = |name, place| Ident::new(name, Span::mixed_site().located_at(place));
    let arms = hooks.into_iter().filter_map(|(question, kind, function)| {
        let function = function.as_ref()?;
        // A wrong signature is blamed on the function's name in the attribute.
        let place = function.span();
        let (kind, call, review) = (Ident::new(kind, place), local("__call", place), local("__review", place));
        let answer = quote_spanned!(place=> #function(#call, #review));
        Some(quote!(#krate::macro_support::Question::#question => #krate::macro_support::Hook::#kind(#answer),))
    });
    let arms: Vec<_> = arms.collect();
    let [question, call, review] = ["__question", "__call", "__review"].map(|name| local(name, Span::call_site()));
    (!arms.is_empty()).then(|| {
        quote! {
            fn __ask<'a>(&'a self, #question: #krate::macro_support::Question, #review: #krate::Review<'a, Self>)
                -> #krate::macro_support::Hook<'a>
            {
                let #call = self;
                match #question {
                    #(#arms)*
                    _ => #krate::macro_support::Hook::Absent,
                }
            }
        }
    })
}

fn doc_comment(lines: &[DocLine<'_>]) -> TokenStream {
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

/// The checks that need other types: the group's egress, the tags' names and the output's label. They are in a free const,
/// which fails under `cargo check`, at the span of the call that panics.
fn checks(tool: &Tool<'_>) -> Option<TokenStream> {
    if !tool.input.generics.params.is_empty() {
        return None;
    }
    let (krate, ident) = (&tool.krate, &tool.input.ident);
    let class = match &tool.class {
        ClassAttr::Stated(class) => Some(class),
        ClassAttr::OfGroup(keyword) if tool.group.is_some() => Some(keyword),
        _ => None,
    };
    let claims = match (class, &tool.output) {
        (None, _) => quote!([]),
        // Asked by its type, an output that many tools share is evaluated once.
        (_, Some(output)) => classified::probes(krate, &quote!(#krate::macro_support::Type<#output>)),
        // A derived tool may have no `impl Run`, and then has no output to name.
        (_, None) => classified::probes(krate, &ident.to_token_stream()),
    };
    fn last(path: &Path) -> Option<&Ident> {
        path.segments.last().map(|last| &last.ident)
    }
    let places = [
        ("at_group", tool.group.as_ref().and_then(last)),
        ("at_origin", tool.origin.as_ref()),
        ("at_holds", tool.holds.first().and_then(last)),
        ("at_accepts", tool.accepts.first().and_then(last)),
        ("at_reviewed_up_to", tool.reviewed_up_to.as_ref().map(|(class, _)| class)),
        ("at_calls", tool.entries.key("calls")),
        ("anywhere", class),
    ];
    let faults = Ident::new("__faults", Span::mixed_site());
    let raises = places.into_iter().filter_map(|(method, blamed)| {
        let span = blamed?.span();
        let method = Ident::new(method, span);
        // The parentheses make the call begin, as it ends, with a token that has the user's span.
        Some(quote_spanned!(span=> (#faults).#method();))
    });
    let own_arguments = own_arguments(tool);
    Some(quote! {
        const _: () = {
            use #krate::macro_support::NoClaim as _;
            let #faults = #krate::macro_support::Faults::of(<#ident as #krate::Tool>::INFO, #claims);
            #(#raises)*
            #(#own_arguments)*
        };
    })
}
