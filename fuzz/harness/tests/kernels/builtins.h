// The OpenCL built-ins that the kernels use, in terms of each target's own.
#ifdef __AMDGCN__
#define ITEM(axis) __builtin_amdgcn_workitem_id_##axis()
#define GROUP(axis) __builtin_amdgcn_workgroup_id_##axis()
#define SIZE(axis) __builtin_amdgcn_workgroup_size_##axis()
#define barrier(flags)                                     \
  do {                                                     \
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); \
    __builtin_amdgcn_s_barrier();                          \
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"); \
  } while (0)
#else
#define ITEM(axis) __nvvm_read_ptx_sreg_tid_##axis()
#define GROUP(axis) __nvvm_read_ptx_sreg_ctaid_##axis()
#define SIZE(axis) __nvvm_read_ptx_sreg_ntid_##axis()
#define barrier(flags) __syncthreads()
#endif

#define get_local_id(d) ((int)((d) == 0 ? ITEM(x) : ITEM(y)))
#define get_group_id(d) ((int)((d) == 0 ? GROUP(x) : GROUP(y)))
#define get_local_size(d) ((int)((d) == 0 ? SIZE(x) : SIZE(y)))
#define get_global_id(d) (get_group_id(d) * get_local_size(d) + get_local_id(d))
#define atomic_add(pointer, value) __atomic_fetch_add(pointer, value, __ATOMIC_RELAXED)
