# shellcheck shell=bash disable=SC2154 # deploy/check sets work
# Gives a check a Podman of its own, which holds the image.

needs_podman() { debian podman buildah crun netavark iptables; }

build_image() {
	export CONTAINERS_CONF=$work/containers.conf CONTAINERS_STORAGE_CONF=$work/storage.conf
	cat >"$CONTAINERS_CONF" <<-END
		[containers]
		cgroups = "disabled"
		default_ulimits = ["nofile=$(ulimit -Hn):$(ulimit -Hn)", "nproc=$(ulimit -Hu):$(ulimit -Hu)"]
		log_driver = "k8s-file"
		[engine]
		cgroup_manager = "cgroupfs"
		events_logger = "file"
		[network]
		network_backend = "netavark"
		network_config_dir = "$work/networks"
	END
	cat >"$CONTAINERS_STORAGE_CONF" <<-END
		[storage]
		driver = "vfs"
		graphroot = "$work/storage"
		runroot = "/run/storage"
	END
	mount -t tmpfs tmpfs /dev/shm # Podman's locks
	mkdir "$work/image"
	cp "$(command -v javelin)" "$work/image"
	podman build -t localhost/javelin -f deploy/container/Containerfile "$work/image" &>"$work/build.log"
}
