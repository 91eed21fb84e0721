//! Declarations that every provider accepts, from one Rust type.
//!
//! [`shape`] turns schemars' output into one model of the type's JSON. [`render`] writes that model
//! within a provider's subset of JSON Schema, [`declare`] puts it in the provider's envelope, and
//! [`decode`] checks arguments against it.

#[cfg(feature = "runtime")]
mod answer;
mod declare;
pub(crate) mod decode;
#[cfg(feature = "runtime")]
mod definition;
mod parameters;
mod render;
#[cfg(feature = "runtime")]
mod sample;
pub(crate) mod shape;
#[cfg(feature = "mcp")]
mod structured;
mod untrusted;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;

#[cfg(feature = "runtime")]
pub(crate) use self::answer::AnswerSchema;
pub(crate) use self::declare::Declarable;
pub use self::declare::{Adapter, Declarations, DeclaredTool, Dialect, TooManyTools};
use self::declare::{DeclarationText, OutputSchema};
pub use self::decode::ArgumentError;
use self::decode::{ArgumentLimits, Decoder, Deserializing};
pub use self::render::change::{Change, ChangeKind};
use self::shape::generate::{self, Generate};
pub(crate) use self::{shape::Takes, untrusted::PathStep};

/// The property that holds arguments which are not a plain object.
const WRAPPER: &str = "input";

/// What the registry knows of a tool's types.
#[derive(Clone, Copy)]
pub(crate) struct SchemaSource {
    input: InputSource,
    pub(crate) output: fn() -> Schema,
}

#[derive(Clone, Copy)]
struct InputSource {
    generate: Generate,
    deserializing: Deserializing,
    refuses_unlisted_keys: bool,
}

impl SchemaSource {
    pub(crate) const fn of<I: JsonSchema + DeserializeOwned, O: JsonSchema>() -> Self {
        Self {
            input: InputSource {
                generate: SchemaGenerator::into_root_schema_for::<I>,
                deserializing: Deserializing::of::<I>(),
                refuses_unlisted_keys: false,
            },
            output: || generate::output(SchemaGenerator::into_root_schema_for::<O>),
        }
    }

    /// For a write on another's server, which would ignore a misspelt `dry_run` that the approver was shown. The
    /// schema itself stays as it is, and so does the tool's fingerprint.
    pub(crate) fn refusing_unlisted_keys(self, refuses_unlisted_keys: bool) -> Self {
        Self { input: InputSource { refuses_unlisted_keys, ..self.input }, ..self }
    }

    /// The schema of the arguments as schemars writes it, unless making it panics.
    pub(crate) fn plain_input(self) -> Option<Schema> {
        without_panic(|| generate::with_references(self.input.generate)).ok()
    }
}

impl InputSource {
    /// Making a schema runs the author's code, such as a field's default. A panic there makes the tool unusable, and no other.
    fn decoder(self) -> Decoder {
        match without_panic(|| generate::input(self.generate)) {
            Ok((schema, has_all_bounds)) => {
                let mut decoder = Decoder::new(&schema, Some(self.deserializing));
                decoder.model.doubt = (!has_all_bounds).then_some(generate::BOUNDS_IN_DOUBT);
                if self.refuses_unlisted_keys {
                    decoder.refuse_unlisted_keys();
                }
                decoder
            }
            Err(fault) => {
                let mut decoder = Decoder::new(&Schema::from(true), None);
                decoder.model.fault = Some(fault);
                decoder
            }
        }
    }
}

fn without_panic<T>(make: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(make)).map_err(|_| "making its schema panics".to_owned())
}

/// The tool that a schema belongs to, as far as its declarations show it.
#[derive(Clone, Copy)]
pub(crate) struct SchemaSubject {
    pub(crate) name: &'static str,
    pub(crate) description: &'static str,
    pub(crate) read_only: bool,
    pub(crate) idempotent: bool,
    pub(crate) open_world: bool,
    /// Whether its output is declared to hold no third party's text.
    pub(crate) is_own: bool,
    pub(crate) source: SchemaSource,
}

/// What one tool's declarations are made from, and its decoder.
pub(crate) struct ToolSchema {
    subject: SchemaSubject,
    input: Decoder,
    output: OnceLock<OutputSchema>,
    /// For each dialect, made when the tool is first offered in it. There is none for a tool that has a fault.
    declarations: [OnceLock<Option<DeclarationText>>; Dialect::ALL.len()],
    #[cfg_attr(not(feature = "runtime"), expect(dead_code))]
    definition: OnceLock<String>,
}

impl ToolSchema {
    pub(crate) fn new(subject: SchemaSubject) -> Self {
        let mut input = subject.source.input.decoder();
        // The compiler finds this too, except inside a type that is not `Classified`.
        if subject.is_own && input.model.has_untrusted() {
            let fault = "it takes an `Untrusted` argument, so it cannot be `#[origin(Own)]`";
            input.model.fault.get_or_insert_with(|| fault.to_owned());
        }
        Self { subject, input, output: OnceLock::new(), declarations: Default::default(), definition: OnceLock::new() }
    }

    pub(crate) fn decode<T: DeserializeOwned>(
        &self,
        arguments: &str,
        limits: ArgumentLimits,
    ) -> Result<T, ArgumentError> {
        self.input.decode(arguments, limits)
    }

    /// The arguments as the type's natural, compact JSON, which decodes to the same value.
    ///
    /// This checks the schema alone: the type's own `Deserialize` may still refuse the result.
    pub(crate) fn canonical(&self, arguments: &str, limits: ArgumentLimits) -> Result<String, ArgumentError> {
        self.input.canonical(arguments, limits)
    }

    /// Why the tool cannot be declared, in some dialect or in all.
    pub(crate) fn fault(&self) -> Option<Change> {
        let fault = self.input.model.fault.clone().or_else(|| without_panic(|| self.output()).err())?;
        Some(Change::left_out(self.subject.name, &fault))
    }

    /// For `check` to warn of: a bound that the tool's author may have written, and that is not checked.
    #[cfg(feature = "cli")]
    pub(crate) fn doubt(&self) -> Option<String> {
        self.input.model.doubt.map(|doubt| format!("{}: {doubt}", self.subject.name))
    }

    fn output(&self) -> &OutputSchema {
        self.output.get_or_init(|| OutputSchema::new(&self.subject))
    }
}
