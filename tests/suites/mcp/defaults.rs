//! The defaults that `ServerLimits` states. Most edges are tested with a smaller value set.

use tool_core::mcp::ServerLimits;
use tool_core::{HttpModel, Limits};

#[test]
fn the_defaults_are_the_documented_ones() {
    assert_eq!(
        format!("{:?}", Limits::default()),
        "Limits { argument_bytes: 1048576, argument_depth: 64, result_bytes: 50000, kept_result_bytes: 4194304, \
         kept_bytes: 67108864, hidden_values: 20000, hidden_questions: 64, images: 8, image_bytes: 3145728, \
         tool_timeout: 30s, nested_calls: 8, nested_agents: 3, egress_timeout: 20s, egress_body_bytes: 4194304, \
         egress_redirects: 5, calls_per_turn: 32, concurrent_reads: 8, rounds: 16, broken_replies: 2, retries: 2, retry_delay: 60s, \
         approval_lifetime: 604800s, rights_lifetime: 3600s, abandoned_after: 15s, \
         unattended_writes: 16, upstream_start: 30s, upstream_wait: 5s, \
         upstream_recheck: 60s, upstream_message_bytes: 8388608, upstream_connections: 256, run_tokens: None, context_tokens: None }"
    );
    assert_eq!(
        format!("{:?}", ServerLimits::default()),
        "ServerLimits { message_bytes: 4194304, calls_per_actor: 32, calls_per_minute: 6000, request_time: 10s, \
         answer_time: 600s, pending_approvals: 256, sessions: 1024, session_idle_time: 300s, label_time: 3600s }"
    );
    assert_eq!(
        format!("{:?}", HttpModel::new()),
        "HttpModel { connect_timeout: 10s, idle_timeout: None, total_timeout: 600s, max_reply_bytes: None, .. }"
    );
}
