//! The macros rely on no name that a user can take away.

use tool_core::{Classified, DataClass, Group, Provide};

#[expect(dead_code, non_camel_case_types, unused_macros, reason = "these only stand in the way")]
#[no_implicit_prelude]
mod shadowed {
    struct Option;
    struct Some;
    struct None;
    struct Result;
    struct Ok;
    struct Err;
    struct Sized;
    struct Debug;
    struct bool;
    struct str;
    struct u64;
    struct usize;
    mod core {}
    mod std {}
    mod tool_core {}
    macro_rules! concat {
        () => {};
    }
    macro_rules! line {
        () => {};
    }
    macro_rules! module_path {
        () => {};
    }

    #[derive(::tool_core::Group)]
    pub struct Shop;

    #[derive(::tool_core::Classified)]
    #[data_class(SourceCode)]
    pub struct Listing<T>(T, ::library::ForeignList<T>);

    #[derive(::tool_core::Provide)]
    pub struct App(#[provide] pub ::library::Pages);

    #[doc = ::core::concat!("Sell", " it.")]
    #[derive(::tool_core::Tool)]
    #[tool(group = Shop, effect = ReadOnly, timeout = "1s", permission = "sell")]
    #[data_class(group)]
    pub struct Sell;

    #[derive(::tool_core::Tag)]
    pub struct Sold;

    ::tool_core::registry! { pub Set: [::library::ReadPage] }
    ::tool_core::registry! { pub TOOLS for App, zone = Local: [..Set, #[cfg(test)] ::library::ReadLog] }
}

#[test]
fn a_shadowed_prelude_changes_nothing() {
    use tool_core::Tool;
    assert_eq!(shadowed::Shop::INFO.name(), "shop");
    assert_eq!(shadowed::Listing::<u8>::CLASS, DataClass::SourceCode);
    assert_eq!(Provide::<library::Pages>::provide(&shadowed::App(library::Pages("home"))).0, "home");
    assert_eq!(shadowed::Sell::INFO.description(), "Sell it.");
    assert_eq!(<shadowed::Sold as tool_core::tags::Tag>::NAME, "sold");
    assert_eq!(shadowed::TOOLS.tools().len(), 2);
}

#[test]
fn a_renamed_dependency_changes_nothing() {
    assert_eq!(format!("{:?}", library::TOOLS), r#"["read_page", "read_log"]"#);
    assert_eq!(library::TOOLS.get("read_page").unwrap().class(), DataClass::EditorContent);
    assert_eq!(library::Author::CLASS, DataClass::SecretAdjacent);
}
