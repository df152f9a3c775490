package peer

import (
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
)

// addressesWithoutNetlink lists the first IPv4 address of each running interface. It is for an agent whose
// service manager forbids netlink, as Javelin's own systemd unit does.
func addressesWithoutNetlink() (addresses []netip.Addr) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(socket)
	interfaces, _ := os.ReadDir("/sys/class/net")
	for _, one := range interfaces {
		if address, found := addressOfInterface(socket, one.Name()); found {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func addressOfInterface(socket int, name string) (address netip.Addr, found bool) {
	request, err := unix.NewIfreq(name)
	if err != nil {
		return address, false
	}
	err = unix.IoctlIfreq(socket, unix.SIOCGIFFLAGS, request)
	if err != nil || request.Uint16()&unix.IFF_RUNNING == 0 {
		return address, false
	}
	if err := unix.IoctlIfreq(socket, unix.SIOCGIFADDR, request); err != nil {
		return address, false
	}
	bytes, _ := request.Inet4Addr() // without any there is no address
	return netip.AddrFromSlice(bytes)
}
