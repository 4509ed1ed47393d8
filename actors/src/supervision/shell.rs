//! The one ractor actor, which runs any [`Behavior`].

use std::{marker::PhantomData, sync::atomic::Ordering::Relaxed, time::Duration};

use qwenaudio_protocol::Millis;
use ractor::{ActorRef, SupervisionEvent};

use super::{Addr, Behavior, Context, Fault, addr::Envelope, context::Tree, node::Control};

pub(super) struct Shell<B>(PhantomData<fn() -> B>);

impl<B> Default for Shell<B> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

pub(super) struct Launch<B: Behavior> {
    pub behavior: B,
    pub addr: Addr<B::Msg>,
    pub tree: Tree,
    pub delay: Millis,
}

pub(super) struct Running<B: Behavior> {
    behavior: B,
    ctx: Context<B>,
    delay: Millis,
}

type Myself<B> = ActorRef<Envelope<<B as Behavior>::Msg>>;

impl<B: Behavior> ractor::Actor for Shell<B> {
    type Msg = Envelope<B::Msg>;
    type State = Running<B>;
    type Arguments = Launch<B>;

    async fn pre_start(&self, myself: Myself<B>, launch: Launch<B>) -> Result<Running<B>, Fault> {
        let Launch { behavior, addr, tree, delay } = launch;
        Ok(Running { behavior, ctx: Context::new(addr, myself, tree), delay })
    }

    // Backing off here, with the mailbox already open, loses nothing that is sent meanwhile.
    async fn post_start(&self, _: Myself<B>, Running { behavior, ctx, delay }: &mut Running<B>) -> Result<(), Fault> {
        if *delay > 0 {
            tokio::time::sleep(Duration::from_millis(*delay)).await;
        }
        behavior.start(ctx).await?;
        ctx.addr().node.started_at.store(ctx.now().max(1), Relaxed);
        ctx.arm(behavior.deadline());
        Ok(())
    }

    async fn handle(&self, myself: Myself<B>, envelope: Self::Msg, running: &mut Running<B>) -> Result<(), Fault> {
        let Running { behavior, ctx, .. } = running;
        match envelope {
            Envelope::Message(msg) => {
                ctx.addr().took_one();
                ctx.addr().node.handled.fetch_add(1, Relaxed);
                behavior.handle(msg, ctx).await?;
            }
            Envelope::Control(Control::Timeout) => {
                ctx.disarm();
                if behavior.deadline().is_some_and(|due| due <= ctx.now()) {
                    behavior.timeout(ctx).await?;
                }
            }
            Envelope::Control(Control::Inspect(reply)) => drop(reply.send(behavior.summary())),
            Envelope::Control(Control::Crash) => return Err("made to crash".into()),
            Envelope::Control(Control::Stop) => myself.stop(None),
        }
        ctx.arm(behavior.deadline());
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        _: Myself<B>,
        event: SupervisionEvent,
        Running { behavior, ctx, .. }: &mut Running<B>,
    ) -> Result<(), Fault> {
        let (who, cause) = match event {
            SupervisionEvent::ActorFailed(who, fault) => (who, fault.to_string()),
            SupervisionEvent::ActorTerminated(who, ..) => (who, "it stopped unasked".to_owned()),
            _ => return Ok(()),
        };
        if let Some(msg) = ctx.rule_on_exit(who.get_id(), &cause)? {
            behavior.handle(msg, ctx).await?;
            ctx.arm(behavior.deadline());
        }
        Ok(())
    }
}
