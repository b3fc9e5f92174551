//go:build !unix

package diskcache

import "io/fs"

// isOwn leaves it to the folder's access list, which by default admits only its user.
func isOwn(fs.FileInfo) bool { return true }
