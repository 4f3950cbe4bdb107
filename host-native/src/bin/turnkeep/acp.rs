//! `turnkeep acp`: Gemini conversations for an editor, on stdio.

use tokio::io;
use turnkeep::{Result, acp::Server};

use crate::{
    args::{AgentOptions, Approve, Backend},
    backend::setup::Setup,
    exit::{Exit, usage},
    signals::Signals,
    store::StoreFlag,
};

pub async fn serve(store: &StoreFlag, options: &AgentOptions) -> Result<Exit> {
    check(options)?;
    let signals = Signals::listen()?;
    let setup = Setup::load(options).await?;
    let servers = setup.servers();
    let store = store.open()?;
    let mut server =
        Server::new(store.clone(), move |cwd| Ok(store.hide_password(setup.config(Some(cwd))?)));
    for (name, mcp) in servers {
        server = server.mcp(name, mcp);
    }
    let mut stop = signals.clone();
    // A read of stdin cannot be given up, but `main` does not wait for it.
    server.serve_until(io::stdin(), io::stdout(), async move { stop.next().await }).await?;
    Ok(if signals.is_stopped() { Exit::Cancelled } else { Exit::Done })
}

fn check(options: &AgentOptions) -> Result<()> {
    Err(usage(if options.backend()? != Backend::Gemini {
        "`turnkeep acp` serves only the Gemini API; have the client start a coding agent itself"
    } else if options.cwd.is_some() {
        "`turnkeep acp` takes no --cwd; the client names the folder of each session"
    } else if options.approve != Approve::Ask {
        "`turnkeep acp` always asks its client, so --approve can only be `ask`; \
         set rules to `allow` or `deny` in an agent file instead"
    } else {
        return Ok(());
    }))
}
