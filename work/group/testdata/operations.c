// Does in MPI what mpi_test.go does, and prints each result as "name rank values".
// Usage: operations SEED
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define W MPI_COMM_WORLD
#define I MPI_INT64_T
enum { ROOM = 256, LONG = 40000 };
static int rank, size;
static uint64_t seed;
static int64_t in[LONG], out[LONG];

// pick returns a number below n that any rank can work out.
static int pick(int n, int a, int b) {
	uint64_t x = seed * 1000003 + a * 1009 + b;
	x *= 0x9E3779B97F4A7C15u;
	x ^= x >> 29;
	x *= 0xBF58476D1CE4E5B9u;
	return (x >> 33) % n;
}

static void fill(void) {
	for (int i = 0; i < LONG; i++) in[i] = pick(15, rank, i) - 7, out[i] = -99;
}

// show folds a long result, in an order that matters.
static void show(const char *name, int count) {
	char line[4096];
	int at = sprintf(line, "%s %d", name, rank);
	uint64_t sum = 0;
	for (int i = 0; i < count; i++) {
		sum = sum * 31 + out[i];
		if (count <= ROOM) at += sprintf(line + at, " %ld", (long)out[i]);
	}
	printf("%s %lu\n", line, (unsigned long)sum);
	fill();
}

// layout has empty parts and gaps, and runs backward.
static void layout(int *counts, int *displs, int row, int column) {
	for (int i = size - 1, at = 0; i >= 0; i--) {
		counts[i] = pick(4, 100 + (row < 0 ? i : row), column < 0 ? i : column);
		displs[i] = at + pick(3, 200, i);
		at = displs[i] + counts[i];
	}
}

static void moves(int root) {
	int counts[8], displs[8], counts2[8], displs2[8];
	MPI_Status status;
	MPI_Sendrecv(in, 1 + rank, I, (rank + 1) % size, rank, out + 2, ROOM, I, MPI_ANY_SOURCE, MPI_ANY_TAG, W, &status);
	out[0] = status.MPI_SOURCE, out[1] = status.MPI_TAG;
	show("Sendrecv", 3 + status.MPI_SOURCE);
	MPI_Barrier(W);
	if (rank > 0) MPI_Send(in, 2, I, 0, 1, W), MPI_Send(in + 2, 1, I, 0, 1, W);
	for (int i = 1; rank == 0 && i < 2 * size - 1; i++) MPI_Recv(out + 2 * (i - 1), 2, I, (i + 1) / 2, 1, W, &status);
	show("Recv", rank ? 0 : 4 * (size - 1));
	for (int i = 0; i < 3; i++) out[i] = in[i];
	MPI_Bcast(out, 3, I, root, W), show("Bcast", 3);
	MPI_Gather(in, 3, I, out, 3, I, root, W), show("Gather", rank == root ? 3 * size : 0);
	MPI_Scatter(in, 3, I, out, 3, I, root, W), show("Scatter", 3);
	MPI_Allgather(in, 2, I, out, 2, I, W), show("Allgather", 2 * size);
	MPI_Alltoall(in, 2, I, out, 2, I, W), show("Alltoall", 2 * size);
	layout(counts, displs, 50, -1);
	MPI_Gatherv(in, counts[rank], I, out, counts, displs, I, root, W), show("Gatherv", 50);
	MPI_Scatterv(in, counts, displs, I, out, counts[rank], I, root, W), show("Scatterv", counts[rank]);
	MPI_Allgatherv(in, counts[rank], I, out, counts, displs, I, W), show("Allgatherv", 50);
	MPI_Reduce_scatter(in, out, counts, I, MPI_SUM, W), show("ReduceScatter", counts[rank]);
	layout(counts, displs, rank, -1), layout(counts2, displs2, -1, rank);
	MPI_Alltoallv(in, counts, displs, I, out, counts2, displs2, I, W), show("Alltoallv", 50);
	if (size != 5) return;
	int64_t all[60];
	for (int i = 0; i < 5; i++) counts[i] = 10 - 2 * i, displs[i] = 12 * i;
	MPI_Gatherv(in, counts[rank], I, out, counts, displs, I, 3, W);
	for (int i = 0; i < 60; i++) all[i] = out[i];
	show("Gatherv12", 60);
	MPI_Scatterv(all, counts, displs, I, out, counts[rank], I, 3, W), show("Scatterv12", counts[rank]);
}

// requests posts a receive for any tag and then one for tag 5, and waits for them in the other order.
static void requests(void) {
	int next = (rank + 1) % size, before = (rank + size - 1) % size, which, found;
	MPI_Request posted[8];
	MPI_Status status;
	MPI_Irecv(out, 1, I, before, MPI_ANY_TAG, W, &posted[0]), MPI_Irecv(out + 1, 1, I, MPI_ANY_SOURCE, 5, W, &posted[1]);
	for (int i = 0; i < 4; i++) MPI_Send(in + i, 1, I, next, i < 3 ? 5 : 6, W);
	MPI_Recv(out + 2, 1, I, before, 5, W, &status);
	MPI_Wait(&posted[1], &status), MPI_Wait(&posted[0], &status);
	out[3] = status.MPI_TAG;
	MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, W, &status);
	out[4] = status.MPI_SOURCE, out[5] = status.MPI_TAG;
	MPI_Iprobe(before, 5, W, &found, &status), out[6] = found;
	MPI_Iprobe(before, 6, W, &found, &status), out[7] = found;
	MPI_Recv(out + 8, 1, I, before, 6, W, &status);
	show("Irecv", 9);
	MPI_Barrier(W);
	for (int i = 0; i < size; i++) MPI_Irecv(out + i, 1, I, i, 7, W, &posted[i]);
	for (int i = 0; i < size; i++) MPI_Send(in + i, 1, I, i, 7, W);
	out[size] = 0;
	for (int i = 0; i < size; i++) MPI_Waitany(size, posted, &which, &status), out[size] += 1 << which;
	MPI_Waitany(size, posted, &which, &status), out[size + 1] = which == MPI_UNDEFINED ? -1 : which;
	show("Waitany", size + 2);
	for (int i = 0; i < size; i++) MPI_Irecv(out + i, 1, I, i, 8, W, &posted[i]);
	for (int i = 0; i < size; i++) MPI_Send(in + 2 * i, 1, I, i, 8, W);
	MPI_Waitall(size, posted, MPI_STATUSES_IGNORE), show("Waitall", size);
}

static void reductions(const char *op_name, MPI_Op op, int count, int root) {
	char name[64];
	MPI_Reduce(in, out, count, I, op, root, W), sprintf(name, "Reduce%s", op_name), show(name, rank == root ? count : 0);
	MPI_Allreduce(in, out, count, I, op, W), sprintf(name, "Allreduce%s", op_name), show(name, count);
	MPI_Scan(in, out, count, I, op, W), sprintf(name, "Scan%s", op_name), show(name, count);
}

// last_odd is associative, and not commutative.
static void last_odd(void *a, void *b, int *count, MPI_Datatype *type) {
	for (int i = 0; i < *count; i++)
		if (((int64_t *)b)[i] % 2 == 0) ((int64_t *)b)[i] = ((int64_t *)a)[i];
}

static void others(void) {
	MPI_Op logic[] = {MPI_LAND, MPI_LOR, MPI_LXOR}, places[] = {MPI_MAXLOC, MPI_MINLOC};
	for (int k = 0; k < 3; k++) {
		for (int i = 0; i < 20; i++) in[i] = in[i] > i % 15 - 8;
		MPI_Allreduce(in, out, 20, I, logic[k], W), show((const char *[]){"And", "Or", "Xor"}[k], 20);
	}
	for (int k = 0; k < 2; k++) {
		struct { double value; int index; } mine[10], best[10];
		for (int i = 0; i < 10; i++) mine[i].value = in[i] % 2, mine[i].index = in[10 + i];
		MPI_Allreduce(mine, best, 10, MPI_DOUBLE_INT, places[k], W);
		for (int i = 0; i < 10; i++) out[2 * i] = best[i].value, out[2 * i + 1] = best[i].index;
		show(k ? "MinLoc" : "MaxLoc", 20);
	}
	double quarters[5], sums[5];
	for (int i = 0; i < 5; i++) quarters[i] = in[i] / 4.0;
	MPI_Allreduce(quarters, sums, 5, MPI_DOUBLE, MPI_SUM, W);
	for (int i = 0; i < 5; i++) out[i] = 4 * sums[i];
	show("Floats", 5);

	MPI_Comm part;
	int colour = pick(3, 300, rank), members = 0;
	MPI_Comm_split(W, colour ? colour : MPI_UNDEFINED, pick(2, 301, rank), &part);
	if (colour) in[0] = rank, MPI_Comm_size(part, &members), MPI_Allgather(in, 1, I, out, 1, I, part);
	show("Split", members);
}

int main(int argc, char **argv) {
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(W, &rank), MPI_Comm_size(W, &size);
	setvbuf(stdout, NULL, _IOLBF, 8192);
	MPI_Op own;
	MPI_Op_create(last_odd, 0, &own);
	MPI_Op ops[] = {MPI_MAX, MPI_MIN, MPI_SUM, MPI_PROD, MPI_BAND, MPI_BOR, MPI_BXOR, own};
	const char *names[] = {"Max", "Min", "Sum", "Product", "BitAnd", "BitOr", "BitXor", "Own"};
	seed = atoi(argv[1]), fill();
	int root = pick(size, 400, 0);
	moves(root);
	for (int k = 0; k < 8; k++) reductions(names[k], ops[k], 6, root);
	reductions("Empty", MPI_SUM, 0, root), reductions("Long", own, LONG - 1, root);
	others();
	requests();
	return MPI_Finalize();
}
