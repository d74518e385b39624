//! Following a workbench.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr;
use std::time::Duration;

use dsvm_follow::{FollowError, Status};

use crate::boundary::{c_string, create, create_string, free, required, utf8};
use crate::engine::Engine;
use crate::error::{Error, Kind, Result};
use crate::program::Program;
use crate::user_data::{Destroy, UserData};

/// Hears, on any thread, of each change to the JSON of `dsvm_follower_status`. The text lasts until it returns.
pub type StatusObserver = Option<unsafe extern "C" fn(data: *mut c_void, status: *const c_char)>;

/// What to follow, and where. Only the first four are needed; the others may be zero.
///
/// The functions that take it need the library's feature `follow`, or `tls` for an `https` address.
#[repr(C)]
pub struct Follow {
    pub url: *const c_char,
    pub token: *const c_char,
    /// The name in the workbench, such as `feed.dsf`.
    pub name: *const c_char,
    /// Where the last good version is kept, for a start while the workbench is down.
    pub file: *const c_char,
    /// What the workbench calls this host. The default is its machine and process.
    pub host: *const c_char,
    /// The text to run if neither the file nor the workbench has a version that loads.
    pub start_with: *const c_char,
    /// Certificate authorities to trust beside the system's, as PEM.
    pub certificates: *const c_char,
    /// The wait before each look for a new version. The default is a second.
    pub interval_microseconds: u64,
    pub on_change: StatusObserver,
    pub data: *mut c_void,
    pub destroy: Destroy,
}

/// Reloads a program with each new version, until it is freed.
pub struct Follower(dsvm_follow::Follower);

impl From<FollowError> for Box<Error> {
    fn from(error: FollowError) -> Box<Error> {
        Error::new(Kind::Io, &error.to_string())
    }
}

pub fn status_json(status: &Status) -> String {
    serde_json::json!(status).to_string()
}

/// It takes the `data`, even if it fails.
///
/// # Safety
/// The fields of `options` must follow the header's rules.
pub unsafe fn read(options: Option<&Follow>) -> Result<dsvm_follow::Follow> {
    let options = required(options, "follow")?;
    // SAFETY: the caller vouches for the data.
    let data = unsafe { UserData::new(options.data, options.destroy) };
    // SAFETY: and for each text.
    let text = |text, name| unsafe { utf8(text, name) };
    let optional = |it: *const c_char, name| (!it.is_null()).then(|| text(it, name)).transpose();
    let mut follow = dsvm_follow::Follow::new(
        text(options.url, "url")?,
        text(options.token, "token")?,
        text(options.name, "name")?,
        text(options.file, "file")?,
    );
    if let Some(host) = optional(options.host, "host")? {
        follow = follow.host(host);
    }
    if let Some(source) = optional(options.start_with, "start_with")? {
        follow = follow.or_start_with(source);
    }
    if let Some(pem) = optional(options.certificates, "certificates")? {
        follow = follow.trust_certificates(pem.as_bytes());
    }
    if options.interval_microseconds > 0 {
        follow = follow.interval(Duration::from_micros(options.interval_microseconds));
    }
    let Some(observer) = options.on_change else { return Ok(follow) };
    Ok(follow.on_change(move |status| {
        // SAFETY: the header's rules let any thread call it with its data.
        unsafe { observer(data.get(), c_string(&status_json(status)).as_ptr()) };
    }))
}

/// Starts to follow a script. Each new version is a reload of `program`, and the caller frees both objects.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_follow_script(
    follow: Option<&Follow>,
    engine: Option<&Engine>,
    program: Option<&mut MaybeUninit<*mut Program>>,
    follower: Option<&mut MaybeUninit<*mut Follower>>,
) -> Option<Box<Error>> {
    // SAFETY: the header's rules cover the options.
    let follow = unsafe { read(follow) };
    let program = program.map(|out| out.write(ptr::null_mut()));
    create(follower, || {
        let out = required(program, "program")?;
        let (program, follower) = follow?.script(&required(engine, "engine")?.0)?;
        *out = Box::into_raw(Box::new(Program(program)));
        Ok(Follower(follower))
    })
}

/// Gives JSON: the versions that are `running`, the newer ones that were `refused` with the `reason`,
/// and any `trouble` in reaching the workbench or the file.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_follower_status(
    follower: Option<&Follower>,
    out: Option<&mut MaybeUninit<*mut c_char>>,
) -> Option<Box<Error>> {
    create_string(out, || Ok(status_json(&required(follower, "follower")?.0.status())))
}

/// Stops following. The program stays as it is.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_follower_free(follower: Option<Box<Follower>>) {
    free(follower);
}
