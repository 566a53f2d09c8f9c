//! The loaders that come with Tin.

use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};

use cap_std::fs::Dir;

use crate::value::Result;
use crate::vm::reload::{Loader, cannot};

/// A [`Loader`] for every file that the process can reach. It is for trusted scripts only; for
/// others, see [`Vm::set_root`](crate::Vm::set_root).
pub struct FileSystem;

fn read_up_to(file: impl Read, most: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take((most as u64).saturating_add(1)).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Loader for FileSystem {
    fn takes_any_path(&self) -> bool {
        true
    }

    fn read(&self, path: &Path, most: usize) -> io::Result<Vec<u8>> {
        read_up_to(std::fs::File::open(path)?, most)
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        // Through a link, it is the file behind it that is replaced.
        let path = self.identity(path);
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return Err(io::ErrorKind::IsADirectory.into());
        };
        replace(
            &Dir::open_ambient_dir(folder, cap_std::ambient_authority())?,
            Path::new(name),
            bytes,
        )
    }

    fn location(&self, path: &Path) -> Option<PathBuf> {
        Some(path.to_owned())
    }

    fn exists(&self, path: &Path) -> bool {
        path.is_file()
    }

    fn identity(&self, path: &Path) -> PathBuf {
        path.canonicalize()
            .or_else(|_| std::path::absolute(path))
            .unwrap_or_else(|_| path.to_owned())
    }
}

/// The files in one folder.
pub struct Root(Dir, PathBuf);

impl Root {
    pub fn open(folder: &Path) -> Result<Root> {
        let opened = Dir::open_ambient_dir(folder, cap_std::ambient_authority());
        opened
            .map(|opened| Root(opened, FileSystem.identity(folder)))
            .map_err(|cause| cannot("open the folder", folder, &cause))
    }
}

/// Says in the host's terms what cap-std refuses with no error number of the system's.
fn explained(cause: io::Error) -> io::Error {
    match (cause.kind(), cause.raw_os_error()) {
        (io::ErrorKind::PermissionDenied, None) => {
            io::Error::other("the path leaves the root folder")
        }
        _ => cause,
    }
}

impl Loader for Root {
    /// cap-std keeps to the folder, and unlike a look at the path it knows about links.
    fn takes_any_path(&self) -> bool {
        true
    }

    fn read(&self, path: &Path, most: usize) -> io::Result<Vec<u8>> {
        read_up_to(self.0.open(path).map_err(explained)?, most)
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let folder =
            path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let name = path.file_name().ok_or(io::ErrorKind::IsADirectory)?;
        replace(&self.0.open_dir(folder).map_err(explained)?, Path::new(name), bytes)
    }

    fn location(&self, path: &Path) -> Option<PathBuf> {
        Some(self.1.join(path))
    }

    fn exists(&self, path: &Path) -> bool {
        self.0.is_file(path)
    }

    fn identity(&self, path: &Path) -> PathBuf {
        self.0.canonicalize(path).unwrap_or_else(|_| path.to_owned())
    }
}

/// Writes a file beside the old one, and renames it once it is safely on the disk.
fn replace(folder: &Dir, name: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = cap_tempfile::TempFile::new(folder)?;
    if let Ok(old) = folder.metadata(name) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.replace(name)
}

/// A host's loader, which is never shown a path that leaves its files.
pub struct Confined<L>(pub L);

impl<L: Loader> Confined<L> {
    fn inside(path: &Path) -> io::Result<PathBuf> {
        let mut inside = PathBuf::new();
        for component in path.components() {
            match component {
                Component::Normal(name) => inside.push(name),
                Component::CurDir => {}
                Component::ParentDir if inside.pop() => {}
                _ => return Err(io::Error::other("the path leaves the root folder")),
            }
        }
        Ok(inside)
    }
}

impl<L: Loader> Loader for Confined<L> {
    fn read(&self, path: &Path, most: usize) -> io::Result<Vec<u8>> {
        self.0.read(&Self::inside(path)?, most)
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.0.write(&Self::inside(path)?, bytes)
    }

    fn location(&self, path: &Path) -> Option<PathBuf> {
        self.0.location(&Self::inside(path).ok()?)
    }

    fn exists(&self, path: &Path) -> bool {
        Self::inside(path).is_ok_and(|path| self.0.exists(&path))
    }

    fn identity(&self, path: &Path) -> PathBuf {
        Self::inside(path).map_or_else(|_| path.to_owned(), |path| self.0.identity(&path))
    }
}
