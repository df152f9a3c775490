package autostart

import (
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"strings"

	"golang.org/x/sys/windows"
)

// account is the service's own. Unlike the default, LocalSystem, it has no more rights than an ordinary user.
const account = `NT SERVICE\` + name

// accountID derives the SID of a service's account as Windows does, since it can't be looked up before the service exists.
func accountID(service string) (*windows.SID, error) {
	var wide []byte
	for _, r := range strings.ToUpper(service) {
		wide = binary.LittleEndian.AppendUint16(wide, uint16(r))
	}
	sum, id := sha1.Sum(wide), "S-1-5-80"
	for i := 0; i < len(sum); i += 4 {
		id += fmt.Sprint("-", binary.LittleEndian.Uint32(sum[i:]))
	}
	return windows.StringToSid(id)
}

// admit lets the account run the program and use the folder, which may both be in the volunteer's profile.
func admit(program, dir string) error {
	const run = windows.FILE_GENERIC_READ | windows.FILE_GENERIC_EXECUTE
	if err := grant(program, run, windows.NO_INHERITANCE); err != nil {
		return fmt.Errorf("can't let the service run %s: %w; move it to a local NTFS disk", program, err)
	}
	if err := grant(dir, run|windows.FILE_GENERIC_WRITE|windows.DELETE, windows.SUB_CONTAINERS_AND_OBJECTS_INHERIT); err != nil {
		return fmt.Errorf("can't let the service use %s: %w; give --dir a folder on a local NTFS disk", dir, err)
	}
	return nil
}

func grant(path string, rights windows.ACCESS_MASK, inheritance uint32) error {
	id, err := accountID(name)
	if err != nil {
		return err
	}
	security, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	if err != nil {
		return err
	}
	list, _, err := security.DACL()
	if err != nil || list == nil { // with no list, everyone has every right
		return err
	}
	list, err = windows.ACLFromEntries([]windows.EXPLICIT_ACCESS{{
		AccessPermissions: rights, AccessMode: windows.GRANT_ACCESS, Inheritance: inheritance,
		Trustee: windows.TRUSTEE{TrusteeForm: windows.TRUSTEE_IS_SID, TrusteeValue: windows.TrusteeValueFromSID(id)},
	}}, list)
	if err != nil {
		return err
	}
	return windows.SetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION, nil, nil, list, nil)
}
