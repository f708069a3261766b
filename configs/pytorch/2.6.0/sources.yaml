# Where PyTorch's sources come from when no --source is given.
version: 2.6.0

# With SELECTIVE_GIT_URL.
git:
  tag: v2.6.0
  commit: 1eba9b3aa3c43f86f4a2c807ac8e12c4a7767340
  submodules:
    - third_party/FP16
    - third_party/FXdiv
    - third_party/XNNPACK
    - third_party/cpuinfo
    - third_party/eigen
    - third_party/flatbuffers
    - third_party/fmt
    - third_party/gemmlowp
    - third_party/nlohmann
    - third_party/pocketfft
    - third_party/psimd
    - third_party/pthreadpool

# As with apt, it is the checksum that makes a download safe, so nothing depends on the machine's
# certificates.
mirror: http://deb.debian.org/debian
# Keeps every file that was ever on a mirror, under its SHA-1. It limits its rate, so it comes last.
archive: http://snapshot.debian.org/file

# Files of Debian 13, by their path on any mirror.
debian:
  - file: pool/main/p/pytorch/pytorch_2.6.0+dfsg.orig.tar.xz
    size: 27212640
    sha256: 099a9601bc40d67656e75735c44abedb0fbe92d08817852ab7472eebb7e6ddff
    sha1: 661663924b39b8d831f02b1382b8a3dfc16cb603
    into: .
  # Debian keeps pocketfft among its packaging files, which it replaces with every fix.
  - file: pool/main/p/pytorch/pytorch_2.6.0+dfsg-7.debian.tar.xz
    size: 216036
    sha256: 3290d4e5168b6e44191882213f61ad41c134a912fe11a44364c2e74f81f68af0
    sha1: 59c19517353ab9e077e3ec03ae49156125bb4abb
    into: third_party/pocketfft
    within: debian/pocketfft-*
    only_for: Fourier transforms
  - file: pool/main/x/xnnpack/xnnpack_0.0~git20241108.4ea82e5.orig.tar.xz
    size: 2707704
    sha256: 90bde2caef0f880f627bab0dc805a86c4b8070cd98e3243db3046ab3f3be1a99
    sha1: 6665697033222aa58937fdcf2518c1d7a7a4e467
    into: third_party/XNNPACK
    within: ""
  - file: pool/main/e/eigen3/eigen3_3.4.0.orig.tar.bz2
    size: 2143091
    sha256: b4c198460eba6f28d34894e3a5710998818515104d6e74e5cc331ce31e46e626
    sha1: 3e8a1aa6ac5c7fafce69688242590fd365c1d3c5
    into: third_party/eigen
  - file: pool/main/p/pthreadpool/pthreadpool_0.0~git20240616.560c60d.orig.tar.xz
    size: 42284
    sha256: 4cc3cbd933b28131d2a34edc54f76af9fb41bc490af5eae1a5bd3cd07ea90708
    sha1: 30e09e720071e82a8937df13ce26e6e326e1dd4f
    into: third_party/pthreadpool
  - file: pool/main/f/fp16/fp16_0.0~git20200514.4dfe081.orig.tar.xz
    size: 44692
    sha256: 7d7782b37b74136e0e12593a2a93ccbe7db831f4374cc408e44623d9b708b54e
    sha1: 5d3f9478229ffa7a16beee58efe0af9285e856bf
    into: third_party/FP16
  - file: pool/main/f/fxdiv/fxdiv_0.0~git20200417.b408327.orig.tar.xz
    size: 8756
    sha256: 7953482badaf4cb34026c3487c257b8e4ab2df061c019bd6fabbbc12ad52c44b
    sha1: 607769f3b53e0f72353858ce3c880e014e12ce7d
    into: third_party/FXdiv
  - file: pool/main/p/psimd/psimd_0.0~git20200517.072586a.orig.tar.xz
    size: 5824
    sha256: 32bbce81289866e3419e36cab6541bbddb6d45d3db10a7dcd2598dc9d0c8c6f4
    sha1: 5367bef03ec385de059d33937b97c208cd7e6bdf
    into: third_party/psimd
  - file: pool/main/f/fmtlib/fmtlib_10.1.1+ds1.orig.tar.gz
    size: 329952
    sha256: 7000f214d2628f04174822f8048c573f1608194408d7931121595a03f1c18a17
    sha1: df27a8b59ddf3dc0643a234da46e4cddc15c5365
    into: third_party/fmt
  - file: pool/main/g/gemmlowp/gemmlowp_0.0~git20211220.e844ffd.orig.tar.xz
    size: 544168
    sha256: b43ad962deaa41ba6727888a48ecf4dad181a70fcdd82505d9dbdcc8388a98e7
    sha1: f7b4ad36b046a404ce7f7b0df1b674d747e73430
    into: third_party/gemmlowp
  - file: pool/main/n/nlohmann-json3/nlohmann-json3_3.11.3.orig.tar.gz
    size: 8053705
    sha256: 0d8ef5af7f9794e3263480193c491549b2ba6cc74bb018906202ada498a79406
    sha1: 2074caa675f8097d9b03c0f4976ffc3410170937
    into: third_party/nlohmann
  - file: pool/main/f/flatbuffers/flatbuffers_23.5.26+dfsg.orig.tar.xz
    size: 1372852
    sha256: 0d309fd2c47bbbebd450e68d1419c336d53d1b8f5ce47e1f1f7f28f452fc6f3b
    sha1: 65378ac5bb48d1ec4c2ea0c3656e94c9d170709a
    into: third_party/flatbuffers
  # From Debian 14.
  - file: pool/main/c/cpuinfo/cpuinfo_0.0~git20250905.877328f.orig.tar.xz
    size: 1765972
    sha256: 557ca404a3836b9f335a3a06b65ff9fe9dbaaefab7fb5c0185f53d9f33615a10
    sha1: fc9f5a065a678ec414f8526d3ecf12555b1d244a
    into: third_party/cpuinfo
