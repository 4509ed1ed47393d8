use std::time::Duration;

use tokio::sync::mpsc;

use super::*;
use crate::Clock;

/// Counts messages, and panics when told to. `ESSENTIAL` picks its restart class.
struct Counter<const ESSENTIAL: bool>(u32);

enum Count {
    Add(Reply<u32>),
    Panic,
}

impl<const ESSENTIAL: bool> Behavior for Counter<ESSENTIAL> {
    type Msg = Count;
    const KIND: Kind = if ESSENTIAL { Kind::Lane } else { Kind::Lease };

    async fn handle(&mut self, msg: Count, _: &mut Context<Self>) -> Result<(), Fault> {
        let Count::Add(reply) = msg else { panic!("as told") };
        self.0 += 1;
        let _ = reply.send(self.0);
        Ok(())
    }

    fn summary(&self) -> String {
        format!("counted {}", self.0)
    }
}

struct Parent(mpsc::UnboundedSender<Exit>);

enum Order {
    Essential(Reply<Addr<Count>>),
    Temporary(Reply<Addr<Count>>),
    Stop(ActorId),
    Exited(Exit),
}

impl Behavior for Parent {
    type Msg = Order;
    const KIND: Kind = Kind::Gateway;

    async fn handle(&mut self, msg: Order, ctx: &mut Context<Self>) -> Result<(), Fault> {
        match msg {
            Order::Essential(reply) => drop(reply.send(ctx.supervise("a", || Counter::<true>(0)))),
            Order::Temporary(reply) => drop(reply.send(ctx.supervise("b", || Counter::<false>(0)))),
            Order::Stop(child) => ctx.stop(child),
            Order::Exited(exit) => self.0.send(exit)?,
        }
        Ok(())
    }

    fn child_exited(_: ActorId, exit: Exit) -> Option<Order> {
        Some(Order::Exited(exit))
    }

    fn summary(&self) -> String {
        String::new()
    }
}

fn parent() -> (Addr<Order>, mpsc::UnboundedReceiver<Exit>) {
    let (exits, seen) = mpsc::unbounded_channel();
    (spawn_root(Clock::virtual_from(1), Parent(exits)).0, seen)
}

#[tokio::test(start_paused = true)]
async fn an_address_survives_a_panic_and_a_lost_request_is_made_again() {
    let (parent, mut exits) = parent();
    let child = parent.request(Order::Essential).await.unwrap();
    assert_eq!(child.ask(Count::Add).await, Ok(1));
    child.send(Count::Panic);
    assert_eq!(child.ask(Count::Add).await, Ok(1));
    assert_eq!(exits.recv().await, Some(Exit::Restarted));
    let info = parent.node().inspect(1).await.pop().unwrap();
    assert_eq!((info.restarts, info.mailbox, info.state.as_str()), (1, 0, "counted 1"));
}

#[tokio::test(start_paused = true)]
async fn a_temporary_child_is_not_restarted() {
    let (parent, mut exits) = parent();
    let child = parent.request(Order::Temporary).await.unwrap();
    child.send(Count::Panic);
    assert_eq!(exits.recv().await, Some(Exit::Abandoned));
    assert_eq!(child.ask(Count::Add).await, Err(Gone));
    assert_eq!(parent.node().inspect(1).await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_stopped_child_first_empties_its_mailbox() {
    let (parent, mut exits) = parent();
    let child = parent.request(Order::Essential).await.unwrap();
    parent.send(Order::Stop(child.id()));
    assert_eq!(child.request(Count::Add).await, Ok(1));
    assert_eq!(exits.recv().await, Some(Exit::Stopped));
}

#[tokio::test(start_paused = true)]
async fn only_a_crash_loop_spends_the_budget_and_fails_the_parent() {
    let (parent, mut exits) = parent();
    let child = parent.request(Order::Essential).await.unwrap();
    for _ in 0..20 {
        child.send(Count::Panic);
        assert_eq!(exits.recv().await, Some(Exit::Restarted));
        tokio::time::sleep(Duration::from_secs(30)).await;
    }
    let mut restarts = 0;
    child.send(Count::Panic);
    while exits.recv().await.is_some() {
        child.send(Count::Panic);
        restarts += 1;
    }
    assert_eq!(restarts, 10);
    assert!(parent.request(Order::Essential).await.is_err());
}
