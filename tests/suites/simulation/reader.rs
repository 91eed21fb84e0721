//! Someone who follows a thread, and whose connection keeps moving to another replica.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout};
use tool_core::Agent;
use tool_core::thread::{Cursor, Step, ThreadError};

use crate::people::{Cluster, thread};

pub struct Reader {
    name: &'static str,
    seen: Vec<Step>,
}

fn json(steps: &[Step]) -> String {
    serde_json::to_string(steps).unwrap()
}

impl Reader {
    /// Reads until the world is calm, and then for long enough to have caught up.
    pub async fn follow(cluster: Arc<Cluster>, name: &'static str) -> Self {
        let (world, mut reader) = (&cluster.world, Self { name, seen: Vec::new() });
        while !world.conditions().is_calm {
            let _cut_off = timeout(world.seconds(40), reader.watch(&cluster.any().agent)).await;
            let all = thread(&cluster.judge, name).read().await.unwrap();
            let is_same_thread = all.steps().first().map(|it| &it.cursor) == reader.seen.first().map(|it| &it.cursor);
            let agrees = all.steps().get(..reader.seen.len()).is_some_and(|start| json(start) == json(&reader.seen));
            world.history().require(agrees || !is_same_thread, "a reader misses and doubles no step", name);
            world.history().count_if(is_same_thread && !reader.seen.is_empty(), "reconnected");
            sleep(world.seconds(30)).await;
        }
        reader
    }

    /// Ends when the stream does.
    async fn watch(&mut self, agent: &Agent) {
        let cursor = self.seen.last().map_or_else(Cursor::default, |step| step.cursor.to_string().parse().unwrap());
        let mut steps = thread(agent, self.name).watch(cursor);
        while let Some(step) = steps.next().await {
            match step {
                Ok(step) => self.seen.push(step),
                Err(ThreadError::Deleted) => self.seen.clear(),
                Err(ThreadError::Store(_)) => {}
                Err(error) => panic!("{error}"),
            }
        }
    }

    pub async fn catch_up(mut self, cluster: &Cluster) {
        // The first try may find that its thread has been deleted.
        for _ in 0..2 {
            let _cut_off = timeout(Duration::from_secs(2), self.watch(&cluster.any().agent)).await;
        }
        let all = thread(&cluster.judge, self.name).read().await.unwrap();
        cluster.world.history().require(json(all.steps()) == json(&self.seen), "a reader gets every step", self.name);
    }
}
