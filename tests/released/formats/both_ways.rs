//! What uses nothing new is read by either version, whichever wrote it.

macro_rules! written_and_read {
    ($direction:ident: $writer:ident => $reader:ident) => {
        mod $direction {
            use std::sync::Arc;

            use crate::{$reader as reader, $writer as writer};

            #[test]
            fn a_lock_file() {
                assert_eq!(reader::check_lock(&writer::lock()), Ok(0));
            }

            #[tokio::test]
            async fn a_conversation() {
                let json = writer::conversation().await;
                let read = reader::read_conversation(&json).unwrap();
                assert_eq!(read, r#"4 messages, sourceCode from Some("notes"), Some("Be brief.")"#);
            }

            #[tokio::test]
            async fn a_waiting_run_keeps_its_digest_and_is_approved_once() {
                let database = Arc::default();
                let run = writer::suspend(&database, &[5, 20]).await;
                assert_eq!(reader::pending(&database).await, (vec![run.clone()], vec![]));
                assert_eq!(reader::approve(&database, &run).await.unwrap(), "finished");
                assert!(writer::approve(&database, &run).await.is_err());
                assert_eq!(*database.refunds.lock().unwrap(), [5, 20]);
                assert_eq!(writer::pending(&database).await, (vec![], vec![]));

                let trail = reader::trail(&database).await;
                assert_eq!(trail.iter().filter(|kind| *kind == "writeEnded").count(), 2);
                assert_eq!(writer::trail(&database).await, trail);
            }

            #[tokio::test]
            async fn an_unsettled_run_keeps_its_digest_and_is_settled() {
                let database = Arc::default();
                let run = writer::suspend(&database, &[13]).await;
                writer::approve(&database, &run).await.unwrap();
                let unsettled = writer::unsettled(&database).await;
                assert_eq!(reader::unsettled(&database).await, unsettled);
                reader::settle(&database, &unsettled[0]).await;
                assert_eq!(writer::unsettled(&database).await, []);
                assert_eq!(*database.refunds.lock().unwrap(), [13]);
            }
        }
    };
}

written_and_read!(upgrade: release => today);
written_and_read!(rollback: today => release);
