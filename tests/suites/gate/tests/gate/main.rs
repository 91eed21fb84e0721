mod conditions;
mod labels;
mod ladder;
mod policies;
mod properties;
mod recorded;
mod setup;
