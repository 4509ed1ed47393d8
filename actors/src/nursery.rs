//! Where a backend adapter's own actors live: under the `backend` actor, in the gateway's tree.

use std::{any::Any, collections::BTreeMap, sync::Arc};

use crate::{
    Clock, Ids,
    store::Store,
    supervision::{ActorId, Addr, Behavior, Context, Gone, Reply},
};

/// What the gateway lends to an adapter.
#[derive(Clone)]
pub struct Nursery {
    pub store: Store,
    pub clock: Clock,
    pub ids: Ids,
    pub(crate) host: Addr<crate::backend::Msg>,
}

type Host = crate::backend::Backend;
type AnyAddr = Box<dyn Any + Send>;

/// Work for the `backend` actor to do on its adapter's children.
pub(crate) type Errand = Box<dyn FnOnce(&mut Children, &mut Context<Host>) + Send>;

#[derive(Default)]
pub(crate) struct Children(BTreeMap<String, (ActorId, AnyAddr)>);

impl Children {
    pub fn forget(&mut self, child: ActorId) {
        self.0.retain(|_, (id, _)| *id != child);
    }
}

impl Nursery {
    fn run<T: Send + 'static>(
        &self,
        errand: impl FnOnce(&mut Children, &mut Context<Host>) -> T + Send + 'static,
    ) -> impl Future<Output = Result<T, Gone>> + Send {
        self.host.request(|reply: Reply<T>| {
            crate::backend::Msg::Errand(Box::new(|children, ctx| drop(reply.send(errand(children, ctx)))))
        })
    }

    /// The child called `name`, which `make` starts, and restarts, if there is none.
    pub async fn child<B: Behavior>(
        &self,
        name: &str,
        make: impl FnMut() -> B + Send + 'static,
    ) -> Result<Addr<B::Msg>, Gone> {
        let name = name.to_owned();
        let child = self.run(move |children, ctx| {
            let (_, addr) = children.0.entry(name.clone()).or_insert_with(|| {
                let addr = ctx.supervise(name, make);
                (addr.id(), Box::new(addr))
            });
            addr.downcast_ref().cloned()
        });
        child.await?.ok_or(Gone)
    }

    /// The children that take messages of type `M`, by name.
    pub async fn children<M: Send + 'static>(&self) -> Result<BTreeMap<String, Addr<M>>, Gone> {
        self.run(|children, _| {
            let typed =
                children.0.iter().filter_map(|(name, (_, addr))| Some((name.clone(), addr.downcast_ref().cloned()?)));
            typed.collect()
        })
        .await
    }

    /// Stops the child called `name` once it has handled what is in its mailbox.
    pub async fn stop(&self, name: &str) -> Result<(), Gone> {
        let name = name.to_owned();
        self.run(move |children, ctx| {
            if let Some((id, _)) = children.0.remove(&name) {
                ctx.stop(id);
            }
        })
        .await
    }
}

/// Makes the adapter. It is called again if the `backend` actor restarts, which ends all its children.
pub type BackendFactory = Arc<dyn Fn(Nursery) -> Arc<dyn qwenaudio_protocol::backend::BackendPort> + Send + Sync>;
