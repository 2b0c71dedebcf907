package job

import "testing"

func TestARecordOfVersion1Opens(t *testing.T) {
	r, err := recordFormat.Load("testdata/record-v1")
	if err != nil || len(r.Ticket.ID) != 8 || len(r.Ticket.Agent) != 8 || r.Host != "h1" || r.SSHConfig != "/tmp/project/ssh_config" ||
		len(r.Command) != 3 || r.Directory != "/tmp/project" || r.Before[r.Fetch[0]].Bytes != 4 || r.StartedAt.IsZero() || !r.IsDetached {
		t.Errorf("got %+v, %v", r, err)
	}
}
