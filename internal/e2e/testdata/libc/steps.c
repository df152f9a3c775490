// Steps is built both natively and with wasi-libc, which resolves paths otherwise than Go does.
// Its arguments are pairs of a verb and a path.
#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static int cat(const char *path) {
	FILE *file = fopen(path, "r");
	if (!file) return -1;
	for (int c; (c = fgetc(file)) != EOF;) putchar(c);
	return fclose(file);
}

static int write_own_name(const char *path) {
	FILE *file = fopen(path, "w");
	if (!file) return -1;
	fprintf(file, "%s\n", path);
	return fclose(file);
}

static int count_entries(const char *path) {
	DIR *folder = opendir(path);
	if (!folder) return -1;
	int entries = 0;
	for (struct dirent *entry; (entry = readdir(folder));) entries += entry->d_name[0] != '.';
	printf("%d\n", entries);
	return closedir(folder);
}

static int take(const char *verb, const char *path) {
	if (!strcmp(verb, "cat")) return cat(path);
	if (!strcmp(verb, "write")) return write_own_name(path);
	if (!strcmp(verb, "count")) return count_entries(path);
	if (!strcmp(verb, "mkdir")) return mkdir(path, 0755);
	if (!strcmp(verb, "remove")) return remove(path);
	if (!strcmp(verb, "keep")) return rename("draft", path);
	return -1;
}

int main(int argc, char **argv) {
	for (int i = 1; i + 1 < argc; i += 2) {
		if (take(argv[i], argv[i + 1])) printf("failed: %s %s\n", argv[i], argv[i + 1]);
	}
	return 0;
}
