mod conditions;
mod ladder;
mod policies;
mod properties;
mod recorded;
mod setup;
