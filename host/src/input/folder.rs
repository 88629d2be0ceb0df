//! Expands an input into the streams of a CTF trace, which is a folder: a file called `metadata`, and the stream
//! files that it describes.

use super::{Uri, cannot_read};
use crate::error::{Result, fail};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

const METADATA: &str = "metadata";
const MAX_METADATA: u64 = 16 << 20;
const MAX_STREAMS: usize = 256;
/// Files with these extensions are not taken for streams. People keep such files in a trace's folder.
const NO_STREAMS: [&str; 14] = [
    "bak", "csv", "elf", "folded", "html", "json", "jsonl", "md", "orig", "pftrace", "toml", "txt",
    "xml", "yaml",
];

/// The files that one input stands for.
pub(crate) struct Streams {
    pub(crate) uris: Vec<Uri>,
    /// The path and the contents of the `metadata` among or beside them.
    pub(crate) metadata: Option<(PathBuf, Vec<u8>)>,
}

pub(crate) fn streams(uri: Uri) -> Result<Streams> {
    let path = &uri.path;
    if uri.is_live() || !(path.is_dir() || path.is_file()) {
        return Ok(Streams { uris: vec![uri], metadata: None });
    }
    let beside = if path.is_dir() { path.join(METADATA) } else { path.with_file_name(METADATA) };
    if !beside.is_file() && path.is_dir() {
        fail!(
            "{uri}: this folder has no `metadata`, so it is no CTF trace. Pass a file in it, or copy the metadata there"
        );
    } else if !beside.is_file() {
        return Ok(Streams { uris: vec![uri], metadata: None });
    }
    let contents = read_metadata(&beside).map_err(|error| error.about(beside.display()))?;
    let uris = if path.is_dir() || *path == beside {
        let paths = list(&beside).map_err(|cause| cannot_read(cause).about(&uri))?;
        if paths.is_empty() {
            fail!("{uri}: there is no stream beside the metadata. Copy the capture there");
        } else if paths.len() > MAX_STREAMS {
            fail!("{uri}: it has more than {MAX_STREAMS} streams. Pass those that you need");
        }
        paths.iter().map(|path| Uri::parse(path.as_os_str())).collect()
    } else {
        vec![uri]
    };
    Ok(Streams { uris, metadata: Some((beside, contents)) })
}

pub(crate) fn read_metadata(path: &Path) -> Result<Vec<u8>> {
    let mut contents = Vec::new();
    let file = File::open(path).map_err(cannot_read)?;
    if file.take(MAX_METADATA).read_to_end(&mut contents).map_err(cannot_read)? as u64
        == MAX_METADATA
    {
        fail!("it is longer than 16 MiB. Check that it is a trace's metadata");
    }
    Ok(contents)
}

fn list(metadata: &Path) -> io::Result<Vec<PathBuf>> {
    let is_stream = |entry: &fs::DirEntry| {
        let (name, path) = (entry.file_name().to_string_lossy().to_lowercase(), entry.path());
        let is_other = name
            .rsplit_once('.')
            .is_some_and(|(stem, end)| stem.is_empty() || NO_STREAMS.contains(&end));
        !is_other
            && name != METADATA
            && fs::metadata(path).is_ok_and(|own| own.is_file() && own.len() > 0)
    };
    let folder = metadata.parent().filter(|folder| !folder.as_os_str().is_empty());
    let entries =
        fs::read_dir(folder.unwrap_or(Path::new(".")))?.collect::<io::Result<Vec<_>>>()?;
    let mut paths: Vec<_> =
        entries.into_iter().filter(is_stream).map(|entry| entry.path()).collect();
    paths.sort();
    Ok(paths)
}
