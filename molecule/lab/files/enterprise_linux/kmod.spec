# A stand-in for AlmaLinux's prebuilt modules. The real ones require the kernel's symbols, which change with a minor release.
Name: kmod-nvidia-open
Version: %{driver}
Release: %{build_number}.el9
Summary: Stand-in
License: none
AutoReqProv: no
%global kernel 5.14.0-%{release}.%{_arch}
%global __os_install_post %{nil}
%global _build_id_links none
Provides: nvidia-kmod = 3:%{version}
Requires: nvidia-kmod-common = 3:%{version}, kernel-uname-r = %{kernel}
%description

%install
modules=%{buildroot}/usr/lib/modules/%{kernel}/extra/nvidia-open
mkdir -p $modules
for name in nvidia nvidia-uvm; do
    gcc -c -I $(echo /usr/src/kernels/* | cut -d' ' -f1)/include -o $modules/$name.ko /usr/src/nvidia-%{version}/$name.c
done

%files
/usr/lib/modules/%{kernel}/extra/nvidia-open
%posttrans
depmod %{kernel}
%postun
depmod %{kernel}
