//! How much a model, a tool or a run may use.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The bounds of a [`Gate`](crate::Gate) and of everything that runs through it. Set them with
/// [`Gate::with_limits`](crate::Gate::with_limits).
///
/// ```
/// let mut limits = tool_core::Limits::default();
/// limits.result_bytes = 200_000;
/// ```
///
#[doc = include_str!("limits.md")]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Limits {
    /// The size of one call's arguments. Longer ones are refused unread. Default 1 MiB.
    pub argument_bytes: usize,
    /// How deeply arguments may nest. Deeper ones are refused, and more than 127 levels always are. Default 64.
    pub argument_depth: usize,
    /// The size of one result's text; of a longer one the start and the end are shown. Default 50,000.
    pub result_bytes: usize,
    /// How much of such a result the loop keeps for `read_more`. The rest is lost, and the model is told.
    /// Default 4 MiB.
    pub kept_result_bytes: usize,
    /// The text that one conversation keeps in long results and hidden values. Past this, a long result is only cut.
    /// Default 64 MiB.
    pub kept_bytes: usize,
    /// The hidden values of one conversation. Past this, or `kept_bytes`, they are shown and taint. A question about
    /// them then gets no text answer. Default 20,000.
    pub hidden_values: usize,
    /// The questions that one run may ask about hidden values. A call that would pass it asks none, and the model is
    /// told to ask fewer or to reveal. Default 64.
    pub hidden_questions: usize,
    /// The images of one result. Past this, `attach_image` fails. Default 8.
    pub images: usize,
    /// The size of one image. For a larger one, `attach_image` fails. Default 3 MiB.
    pub image_bytes: usize,
    /// The time for a tool that declares no timeout. A call that takes longer is dropped. Default 30 s.
    pub tool_timeout: Duration,
    /// How deeply tools may call tools. Past this, `Cx::call` fails. Default 8.
    pub nested_calls: usize,
    /// How deeply sub-agents may start sub-agents. Past this, `Cx::agent` fails. Default 3.
    pub nested_agents: usize,
    /// The time for one HTTP request of a tool, with its redirects and its body. Default 20 s.
    pub egress_timeout: Duration,
    /// The size of the response to one; a larger one is an error. Default 4 MiB.
    pub egress_body_bytes: usize,
    /// The redirects that one may follow; more are an error. Default 5.
    pub egress_redirects: usize,
    /// The calls of one reply that may run. The others are answered without running. Default 32.
    pub calls_per_turn: usize,
    /// The reads of one reply that run at once. The others wait. Default 8.
    pub concurrent_reads: usize,
    /// The replies of one run that may call tools. The model is then asked once more without tools, and the status is
    /// `cutShort`. Default 16.
    pub rounds: u32,
    /// How often a run asks again after a reply whose calls were cut off or malformed, or that missed the answer's type
    /// or the tool choice. The status is then `truncated` or `invalidAnswer`. Default 2.
    pub broken_replies: u32,
    /// How often a failed send is repeated at one provider, or a released call that could not begin in one process.
    /// After that a send goes to the next fallback or fails, and a call has its run `postponed`. Default 2.
    pub retries: u32,
    /// The longest wait before a retry. A provider that asks for more is given up. Default 60 s.
    pub retry_delay: Duration,
    /// How long a suspended run can be approved, and how long a release or a grant holds. After that the run can only
    /// be denied or withdrawn, and a call that has not begun waits for approval again. Default 7 days.
    pub approval_lifetime: Duration,
    /// How long a resumed run keeps its owner's stored rights, if the agent has no `on_resume`. After that its approved
    /// calls run, and no further tool that needs a right is offered. Default 1 hour.
    pub rights_lifetime: Duration,
    /// How long a run may show no sign of life before another process takes it over. Default 15 s.
    pub abandoned_after: Duration,
    /// The writes that rules may release in one run or, outside the loop, in one conversation. Later ones ask a person.
    /// Over MCP it counts for a session. Default 16.
    pub unattended_writes: u32,
    /// The time for an upstream to start and list its tools. A slower one is ended, and started again later. A run
    /// cannot change it. Default 30 s.
    pub upstream_start: Duration,
    /// How long an offer waits for an upstream's list, and an idle upstream has to list again. Then the offer goes
    /// ahead, or the connection is made anew. Default 5 s.
    pub upstream_wait: Duration,
    /// The age at which an upstream's list is fetched again before it is used. Before a write, it is also fetched
    /// unless the server's `ttlMs` still vouches for it. Default 60 s.
    pub upstream_recheck: Duration,
    /// The size of one message from an upstream. A larger one fails its call. A run cannot change it. Default 8 MiB.
    pub upstream_message_bytes: usize,
    /// The connections to one upstream, of which each token has its own. Also those that one tenant may have in use to
    /// brought servers. A run cannot change it. Past this, the idle one that was unused for longest ends, or the call
    /// waits. Default 256.
    pub upstream_connections: usize,
    /// The tokens that a run and its sub-agents may read and write. Once they are used, no further request is sent.
    /// Summaries count, and a suspension does not reset it. The last reply can overshoot it, and its calls still
    /// run; the status is then `overBudget`. A reply that reports no usage counts as the estimated size of its request.
    /// No limit by default.
    pub run_tokens: Option<u64>,
    /// The [estimated](crate::Conversation::estimated_tokens) size above which a run's conversation is compacted to
    /// half of this. No limit by default.
    pub context_tokens: Option<usize>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            argument_bytes: 1 << 20,
            argument_depth: 64,
            result_bytes: 50_000,
            kept_result_bytes: 4 << 20,
            kept_bytes: 64 << 20,
            hidden_values: 20_000,
            hidden_questions: 64,
            images: 8,
            image_bytes: 3 << 20,
            tool_timeout: Duration::from_secs(30),
            nested_calls: 8,
            nested_agents: 3,
            egress_timeout: Duration::from_secs(20),
            egress_body_bytes: 4 << 20,
            egress_redirects: 5,
            calls_per_turn: 32,
            concurrent_reads: 8,
            rounds: 16,
            broken_replies: 2,
            retries: 2,
            retry_delay: Duration::from_secs(60),
            approval_lifetime: Duration::from_secs(7 * 24 * 60 * 60),
            rights_lifetime: Duration::from_secs(60 * 60),
            abandoned_after: Duration::from_secs(15),
            unattended_writes: 16,
            upstream_start: Duration::from_secs(30),
            upstream_wait: Duration::from_secs(5),
            upstream_recheck: Duration::from_secs(60),
            upstream_message_bytes: 8 << 20,
            upstream_connections: 256,
            run_tokens: None,
            context_tokens: None,
        }
    }
}
