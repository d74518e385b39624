//! `dsvm serve` and `dsvm token`

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};

use clap::Args;
use dsvm_workbench::{AllowedHost, Role, Workbench, WorkerCommand};

use crate::exit::{Failure, print, warn};
use crate::script;

#[derive(Args)]
pub struct ServeOptions {
    /// The folder of scripts, formulas and sample items
    directory: PathBuf,
    /// Where to listen; port 0 takes a free one
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:7878")]
    listen: SocketAddr,
    /// A name by which it is reached, beside localhost and its addresses; may be repeated
    #[arg(long = "allow-host", value_name = "NAME")]
    allowed_hosts: Vec<AllowedHost>,
    /// Do one job for the workbench that has started this process
    #[arg(long, hide = true)]
    worker: bool,
}

pub fn serve(
    ServeOptions { directory, listen, allowed_hosts, worker }: ServeOptions,
) -> Result<(), Failure> {
    let cannot_work = |error| script::cannot("work on", &directory, error);
    if worker {
        return dsvm_workbench::work(&directory).map_err(cannot_work);
    }
    let workbench = Workbench::open(&directory, worker_command(&directory).map_err(cannot_work)?)
        .map_err(|error| script::cannot("serve", &directory, error))?;
    workbench.warnings().iter().for_each(warn);
    let cannot_listen = |error| Failure::Refused(format!("cannot listen on {listen}: {error}"));
    let listener = TcpListener::bind(listen).map_err(cannot_listen)?;
    let mut address = listener.local_addr().map_err(cannot_listen)?;
    if !address.ip().is_loopback() {
        warn("other machines can reach the workbench, and its tokens travel unencrypted");
    }
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    print(&match workbench
        .first_tokens()
        .map_err(|error| script::cannot("serve", &directory, error))?
    {
        Some([admin, host]) => format!(
            "Workbench: http://{address}/#token={admin}\nRead-only token for hosts: {host}\n\
             Save both, as they are not shown again. The one in the address is an admin's, called owner.\n"
        ),
        None => format!(
            "Workbench: http://{address}/\nTo get a token, run: dsvm token {} YOUR_NAME --role admin\n",
            directory.display()
        ),
    })?;
    workbench.serve(listener, allowed_hosts).map_err(cannot_listen)
}

fn worker_command(directory: &Path) -> io::Result<WorkerCommand> {
    // Unlike its path, this stays the running program when an upgrade replaces the file.
    let running = PathBuf::from("/proc/self/exe");
    Ok(WorkerCommand {
        program: if running.exists() { running } else { std::env::current_exe()? },
        arguments: vec!["serve".into(), "--worker".into(), directory.canonicalize()?.into()],
    })
}

#[derive(Args)]
pub struct TokenOptions {
    /// The folder that the workbench serves
    directory: PathBuf,
    /// The person or the job, as the history will show it
    name: String,
    /// host only follows; ci also publishes; person also approves; admin also manages tokens
    #[arg(long, default_value = "person", value_parser = role)]
    role: Role,
    /// Revoke the token of this name
    #[arg(long, conflicts_with = "role")]
    revoke: bool,
}

fn role(text: &str) -> Result<Role, &'static str> {
    text.parse().map_err(|_| "the roles are host, ci, person and admin")
}

pub fn token(TokenOptions { directory, name, role, revoke }: &TokenOptions) -> Result<(), Failure> {
    let cannot = |error| script::cannot("change the tokens of", directory, error);
    match revoke {
        true => dsvm_workbench::revoke_token(directory, name).map_err(cannot),
        false => {
            print(&(dsvm_workbench::add_token(directory, name, *role).map_err(cannot)? + "\n"))
        }
    }
}
