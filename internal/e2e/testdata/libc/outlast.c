// Runs until it has stood still for as many seconds as its argument says, and then for one more.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv) {
	fputs("began\n", stderr);
	for (time_t last = time(NULL), now = last; argc > 1 && now - last < atoi(argv[1]); now = time(NULL)) {
		last = now;
		usleep(20000);
	}
	sleep(1);
	puts("outlasted");
}
