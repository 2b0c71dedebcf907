package slurmtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// slurmConf has the scheduler look at the queue every second, so that short jobs show its decisions.
const slurmConf = `ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$controllerPort
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$user
SlurmdUser=$user
AuthInfo=socket=$dir/munge.sock
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool-%n
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/%n.pid
MailProg=/bin/true
ProctrackType=proctrack/pgid
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=1000
SchedulerParameters=sched_interval=1,bf_interval=1,bf_resolution=1,batch_sched_delay=0
GresTypes=gpu
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort=$accountingPort
AccountingStoragePass=$dir/munge.sock
`

const slurmdbdConf = `AuthType=auth/munge
AuthInfo=socket=$dir/munge.sock
DbdHost=localhost
DbdAddr=127.0.0.1
DbdPort=$accountingPort
CommunicationParameters=NoInAddrAny
SlurmUser=$user
PidFile=$dir/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StoragePort=$databasePort
StorageUser=slurm
StoragePass=test
`

// writeConfig takes the ports of the controller, the database, the accounting and each node, in that order.
func (c *Cluster) writeConfig(config Config, ports []int) {
	values := map[string]string{
		"dir": c.dir, "user": c.user,
		"controllerPort": strconv.Itoa(ports[0]), "databasePort": strconv.Itoa(ports[1]), "accountingPort": strconv.Itoa(ports[2]),
	}
	write := func(name, text string) {
		text = os.Expand(text, func(key string) string { return values[key] })
		check(c.t, os.WriteFile(filepath.Join(c.dir, name), []byte(text), 0o600))
	}
	var nodes, devices strings.Builder
	tracked := []string{"gres/gpu"}
	for i, node := range config.Nodes {
		fmt.Fprintf(&nodes, "NodeName=%s NodeHostname=localhost NodeAddr=127.0.0.1 Port=%d Sockets=1 CoresPerSocket=%d ThreadsPerCore=1 RealMemory=%d",
			node.Name, ports[3+i], node.CPUs, node.MemoryMiB)
		if node.Features != "" {
			fmt.Fprintf(&nodes, " Features=%s", node.Features)
		}
		if node.GPUs > 0 {
			fmt.Fprintf(&nodes, " Gres=gpu:%s:%d", node.GPUModel, node.GPUs)
			tracked = append(tracked, "gres/gpu:"+node.GPUModel)
		}
		for gpu := range node.GPUs { // any file does for a device
			write(fmt.Sprint("gpu", gpu), "")
			fmt.Fprintf(&devices, "NodeName=%s Name=gpu Type=%s File=$dir/gpu%d\n", node.Name, node.GPUModel, gpu)
		}
		nodes.WriteString("\n")
	}
	write("slurm.conf", slurmConf+"AccountingStorageTRES="+strings.Join(tracked, ",")+"\n"+nodes.String()+strings.Join(config.Lines, "\n")+"\n")
	write("slurmdbd.conf", slurmdbdConf)
	write("gres.conf", devices.String())
	write("plugstack.conf", "")
	check(c.t, os.Chmod(c.Conf, 0o644)) //nolint:gosec // so that a test can call Slurm as another user
	check(c.t, os.Mkdir(filepath.Join(c.dir, "state"), 0o700))
}
