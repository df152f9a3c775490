// Package tree turns files into chunks of data, and back. Inputs, environments, outputs and checkpoints all travel so.
//
// # The format
//
// A task.Tree has the blocks of a manifest, which is a sequence of groups. A group has some entries, and the blocks
// into which the contents of its files are cut, one file after another. Only the last block of a manifest or a group
// may be less than full. A block is packed as one byte that names its form, and then its bytes: as they are, or in zstd.
//
// A large file is a group of its own. Small ones share a block, since each chunk costs a round trip. Their groups end
// by the hashes of their names, so a file that is added or changed leaves the other groups, and their chunks, the same.
//
// # Trust
//
// A reader trusts nothing: a researcher writes the manifests that a host reads, and a host those that the researcher
// does. [Open] checks every path and size before anything is written.
package tree
