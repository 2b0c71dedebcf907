package ledger

import "golang.org/x/sys/unix"

// networkTypes are by the magic numbers of statfs(2).
var networkTypes = map[uint32]string{
	unix.NFS_SUPER_MAGIC: "NFS", unix.CIFS_SUPER_MAGIC: "SMB", unix.SMB2_SUPER_MAGIC: "SMB", unix.SMB_SUPER_MAGIC: "SMB",
	unix.CEPH_SUPER_MAGIC: "CephFS", unix.AFS_SUPER_MAGIC: "AFS", 0x0bd00bd0: "Lustre", 0x47504653: "GPFS",
}

func networkTypeOf(path string) (name string, err error) {
	var system unix.Statfs_t
	err = unix.Statfs(path, &system)
	return networkTypes[uint32(system.Type)], err
}
