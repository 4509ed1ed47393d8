use crate::{
    nursery::{Children, Errand},
    supervision::*,
};
pub(crate) struct Backend(Children);
pub(crate) enum Msg {
    Errand(Errand),
}
impl Behavior for Backend {
    type Msg = Msg;
    const KIND: Kind = Kind::Backend;
    async fn handle(&mut self, msg: Msg, ctx: &mut Context<Self>) -> Result<(), Fault> {
        let Msg::Errand(e) = msg;
        (e.0)(&mut self.0, ctx);
        Ok(())
    }
    fn summary(&self) -> String {
        String::new()
    }
}
