# torchvision's operators for the CPU, from its release for this PyTorch. They join the catalog when
# it is loaded, and their source is fetched only for a build that needs one.
#
#   file      under torchvision/csrc/ops
#   tag       of its switch on dtypes, with the `dtypes` that it has cases for
#   calls     a first guess, as all in the catalog is
#   size      roughly, its bytes with every dtype

source:
  file: pool/main/p/pytorch-vision/pytorch-vision_0.21.0.orig.tar.gz
  size: 13149842
  sha256: 0a4a967bbb7f9810f792cd0289a07fb98c8fb5d1303fae8b63e3a6b05d720058
  sha1: 0db9a7b15632862026d36dc2daea036d285cf451
  into: ops
  within: "*/torchvision/csrc/ops"

operators:
  - schema: "torchvision::nms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor"
    file: cpu/nms_kernel.cpp
    tag: nms_kernel
    dtypes: [Float, Double]
    calls: contiguous empty.memory_format mul.Tensor narrow select.int sort.stable sub.Tensor zeros
    size: 8000
  - schema: "torchvision::roi_align(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, SymInt pooled_width, int sampling_ratio, bool aligned) -> Tensor"
    file: cpu/roi_align_kernel.cpp
    tag: roi_align_forward_kernel
    dtypes: &floating [Float, Double, Half]
    calls: contiguous zeros
    size: 8000
  - schema: "torchvision::roi_pool(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, SymInt pooled_width) -> (Tensor, Tensor)"
    file: cpu/roi_pool_kernel.cpp
    tag: roi_pool_forward_kernel
    dtypes: *floating
    calls: contiguous zeros
    size: 8000
  - schema: "torchvision::ps_roi_align(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, SymInt pooled_width, int sampling_ratio) -> (Tensor, Tensor)"
    file: cpu/ps_roi_align_kernel.cpp
    tag: ps_roi_align_forward_kernel
    dtypes: *floating
    calls: contiguous zeros
    size: 8000
  - schema: "torchvision::ps_roi_pool(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, SymInt pooled_width) -> (Tensor, Tensor)"
    file: cpu/ps_roi_pool_kernel.cpp
    tag: ps_roi_pool_forward_kernel
    dtypes: *floating
    calls: contiguous zeros
    size: 8000
  - schema: "torchvision::deform_conv2d(Tensor input, Tensor weight, Tensor offset, Tensor mask, Tensor bias, SymInt stride_h, SymInt stride_w, SymInt pad_h, SymInt pad_w, SymInt dilation_h, SymInt dilation_w, SymInt groups, SymInt offset_groups, bool use_mask) -> Tensor"
    file: cpu/deform_conv2d_kernel.cpp
    tag: deformable_im2col
    dtypes: *floating
    calls: add.Tensor addmm_ contiguous copy_ flatten.using_ints select.int transpose_ view view_as zeros
    size: 8000
