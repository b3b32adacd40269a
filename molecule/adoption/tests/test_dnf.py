"""The dnf path, with a real dnf on a node that poses as AlmaLinux.

The stand-in package holds the one program by which the roles know that HTCondor is installed.
"""

import pytest

REPOSITORY = "/srv/htcondor"
SETTINGS = {
    "gpufleet_roles": ["htcondor"],
    "gpufleet_install_packages": True,
    "htcondor_source": "mirror",
    "htcondor_mirror_url": f"file://{REPOSITORY}",
    "htcondor_series": "24.x",
    "htcondor_enable_epel": False,
    "htcondor_guard_updates": False,  # this repository has no versionlock plugin
}
SPEC = """\
Name: condor
Version: 24.1.1
Release: 1
Summary: Stand-in
License: none
AutoReqProv: no
%global __os_install_post %{nil}
%global _build_id_links none
%description
%install
install -D /root/condor_config_val %{buildroot}/usr/bin/condor_config_val
%files
/usr/bin/condor_config_val
"""
POSE = f"""
set -e
export DEBIAN_FRONTEND=noninteractive
apt-get -qq update && apt-get -qq install --no-install-recommends dnf rpm createrepo-c gpg gpg-agent
mv /usr/bin/condor_config_val /root/
release={REPOSITORY}/24.x/el9/$(uname -m)/release
mkdir -p /etc/pki/rpm-gpg /etc/yum.repos.d $release {REPOSITORY}/keys
for name in maker stranger; do gpg --batch --passphrase '' --quick-gen-key $name rsa2048 sign; done
gpg --armor --export maker > {REPOSITORY}/keys/HTCondor-24.x-Key
gpg --armor --export stranger > {REPOSITORY}/keys/other
rpmbuild -bb /root/condor.spec && mv /root/rpmbuild/RPMS/*/condor-24*.rpm $release
rpmsign --define '_gpg_name maker' --addsign $release/*.rpm
createrepo_c $release
rm /etc/os-release /etc/debian_version
printf 'NAME="AlmaLinux"\\nID="almalinux"\\nID_LIKE="rhel centos fedora"\\nVERSION_ID="9.5"\\n' > /etc/os-release
echo 'AlmaLinux release 9.5' > /etc/redhat-release
"""


@pytest.fixture(scope="module")
def node(nodes):
    nodes[0].write("/root/condor.spec", SPEC)
    nodes[0].run(POSE)
    return nodes[0]


def test_a_package_signed_by_another_key_is_refused(node, site):
    run = site(node, failures=1, htcondor_key_url=f"file://{REPOSITORY}/keys/other", **SETTINGS)
    assert "[install_failed]" in run.output
    assert "GPG" in run.output
    assert not node.exists("/usr/bin/condor_config_val")


def test_the_package_is_installed_from_the_series_folder(node, site):
    site(node, **SETTINGS)
    assert node.run("rpm -qf /usr/bin/condor_config_val").stdout.startswith("condor-24.1.1")
    assert site(node, **SETTINGS).recap[node.name].changed == 0
