//! The built-in groups. Any crate can add its own with [`derive(Group)`](crate::Group).

use tool_core_derive::Group;

use crate::label::{Group, GroupInfo};

/// Retrieval from a search service. Defaults to `PublicContent`; may reach its configured endpoints.
#[derive(Debug, Group)]
#[group(crate = crate, egress = ConfiguredEndpoint)]
#[data_class(PublicContent)]
pub struct Rag;

/// Reading pages and records. Defaults to `EditorContent`.
#[derive(Debug, Group)]
#[group(crate = crate)]
#[data_class(EditorContent)]
pub struct Content;

/// Changing pages and records. Defaults to `EditorContent`.
#[derive(Debug, Group)]
#[group(crate = crate)]
#[data_class(EditorContent)]
pub struct Editing;

/// Uploaded files and their metadata. Defaults to `EditorContent`.
#[derive(Debug, Group)]
#[group(crate = crate)]
#[data_class(EditorContent)]
pub struct Files;

/// The installation's source. Defaults to `SourceCode`.
#[derive(Debug, Group)]
#[group(crate = crate)]
#[data_class(SourceCode)]
pub struct Code;

/// Schemas and site structure. Defaults to `InternalConfiguration`.
#[derive(Debug, Group)]
#[group(crate = crate)]
#[data_class(InternalConfiguration)]
pub struct Structure;

/// Settings. Defaults to `InternalConfiguration`.
#[derive(Debug, Group)]
#[group(crate = crate)]
#[data_class(InternalConfiguration)]
pub struct Configuration;

/// Logs, environment and health. Defaults to `SystemDiagnostics`; may reach the own sites.
#[derive(Debug, Group)]
#[group(crate = crate, egress = OwnSite)]
#[data_class(SystemDiagnostics)]
pub struct System;

/// Users and their rights. Defaults to `SecretAdjacent`.
#[derive(Debug, Group)]
#[group(crate = crate)]
#[data_class(SecretAdjacent)]
pub struct Accounts;

/// A policy may name these even if no registered tool is in them.
pub(crate) const BUILT_IN: &[&GroupInfo] = &[
    Rag::INFO,
    Content::INFO,
    Editing::INFO,
    Files::INFO,
    Code::INFO,
    Structure::INFO,
    Configuration::INFO,
    System::INFO,
    Accounts::INFO,
];
