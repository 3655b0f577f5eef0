//! Gets records from files, folders and archives.
