// Package neighbour lets the hosts of one site fetch each of a job's chunks from their broker once between them.
//
// The broker puts a site's hosts in a job into circles. Each chunk has a keeper in a circle: the member whose ID hashes
// highest with it (rendezvous hashing). The keeper fetches the chunk from the broker, and the others from the keeper,
// which fetches it then if it hasn't yet. So hosts that read at the same moment agree without talking, and a member
// that leaves moves only its own chunks. A keeper never asks another neighbour, so views that differ make no cycle.
//
// A neighbour is never relied on. Its bytes are checked against the hash. If it is late the broker is asked too, and if
// the broker delivers first, the neighbour is left out for a while.
//
// A keeper serves only what its broker has sent it for the job that the two share. It fetches anything else afresh, even
// if its cache has it from another job, so a neighbour gets nothing that the broker wouldn't give it, and can't learn
// what is cached.
package neighbour
